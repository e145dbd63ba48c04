/** Finding and reading `molecule.yaml`. */

import { isAbsolute, join, resolve } from "node:path";
import { type Environment, homeDirectory } from "../system/environment.ts";
import { MolkitError } from "../system/errors.ts";
import { exists, readTextIfPresent } from "../system/files.ts";

export const CONFIG_NAME = "molecule.yaml";
const MAX_BYTES = 2 ** 16;

export interface ConfigFile {
  path: string;
  /** It was merely found in the working directory, so a stranger may have written it. */
  isLocal: boolean;
  /** The user gave its path. */
  isNamed?: boolean;
}

export interface ConfigEntry {
  /** Undefined for a list or a map. */
  value: string | undefined;
  line: number;
}

/** The user's own files, in the order in which they are tried. */
export function userConfigPaths(env: Environment): string[] {
  const xdg = env.XDG_CONFIG_HOME ?? "";
  const home = (env.HOME || env.USERPROFILE) && join(homeDirectory(env), ".config");
  return [isAbsolute(xdg) && xdg, home].flatMap((base) => base ? join(base, CONFIG_NAME) : []);
}

/** The named file, or else the first that exists of the user's and the working directory's. */
export function findConfigFile(
  env: Environment,
  cwd: string,
  named?: string,
): ConfigFile | undefined {
  if (named !== undefined) return { path: resolve(cwd, named), isLocal: false, isNamed: true };
  const own = userConfigPaths(env);
  const path = [...own, join(cwd, CONFIG_NAME)].find(exists);
  return path === undefined ? undefined : { path, isLocal: !own.includes(path) };
}

export function canonicalKey(text: string): string {
  return text.trim().toLowerCase().replaceAll("-", "_");
}

export function configError(path: string, line: number, problem: string): MolkitError {
  return new MolkitError("config", `${path}:${line}: ${problem}`, {
    hint: "Correct that line, or name another file with --config",
  });
}

export function readConfigText(path: string): string {
  const text = readTextIfPresent(path, MAX_BYTES);
  if (text === undefined) throw new MolkitError("file", `Cannot read ${path}: No such file`);
  if (text.includes("\0")) {
    throw configError(path, 1, "the file is not UTF-8 text; save it as that");
  }
  return text;
}

export function hasOnlyComments(text: string): boolean {
  return !/^[ \t]*[^\s#]/m.test(text);
}

/** The file's entries by lower-case key. */
export async function readConfig(path: string): Promise<ReadonlyMap<string, ConfigEntry>> {
  const text = readConfigText(path);
  // A fresh scaffold should not make every command load the parser.
  return hasOnlyComments(text)
    ? new Map()
    : (await import("./config_yaml.ts")).parse(path, text).entries;
}
