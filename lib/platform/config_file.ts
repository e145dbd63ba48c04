/** Finding, reading and editing `molecule.yaml`. */

import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Document, Node } from "yaml";
import { type Environment, homeDirectory } from "../system/environment.ts";
import { MolkitError } from "../system/errors.ts";
import { fileError, readTextIfPresent, writePrivateFile } from "../system/files.ts";
import { tooLarge } from "../system/streams.ts";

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
  const path = [...own, join(cwd, CONFIG_NAME)].find(existsSync);
  return path === undefined ? undefined : { path, isLocal: !own.includes(path) };
}

export function configError(path: string, line: number, problem: string): MolkitError {
  return new MolkitError("config", `${path}:${line}: ${problem}`, {
    hint: "Correct that line, or name another file with --config",
  });
}

export function readConfigText(path: string): string {
  try {
    const { size, isFile, isDirectory } = Deno.statSync(path);
    // A cloned folder can hold a link to a device that never ends.
    if (!isFile) throw new Error(isDirectory ? "it is a directory" : "it is not an ordinary file");
    if (size > MAX_BYTES) throw tooLarge(path, MAX_BYTES);
  } catch (cause) {
    throw fileError("read", path, cause);
  }
  const text = readTextIfPresent(path) ?? "";
  if (text.includes("\0")) {
    throw configError(path, 1, "the file is not UTF-8 text; save it as that");
  }
  return text;
}

function hasOnlyComments(text: string): boolean {
  return !/^[ \t]*[^\s#]/m.test(text);
}

async function parse(path: string, text: string) {
  const { isMap, isScalar, LineCounter, parseDocument } = await import("yaml");
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  // Pretty errors would quote the line, which may hold a token.
  const document: Document = parseDocument(text.replace(/\r\n?/g, "\n"), {
    lineCounter,
    prettyErrors: false,
  });
  const { contents, errors: [error] } = document;
  if (error) throw configError(path, lineAt(error.pos[0]), error.message.replace(/: .*/s, ""));
  const isEmpty = !contents || (isScalar(contents) && contents.value === null);
  if (!isEmpty && !isMap(contents)) {
    throw configError(path, lineAt(contents.range?.[0]), 'expected lines of the form "key: value"');
  }
  const entries = new Map<string, ConfigEntry & { key: unknown }>();
  for (const { key, value } of isMap(contents) ? contents.items : []) {
    const name = String(key).toLowerCase();
    const line = lineAt((key as Node | null)?.range?.[0]);
    if (entries.has(name)) throw configError(path, line, `${name} is set twice`);
    const scalar = isScalar(value) ? String(value.value ?? "") : value ? undefined : "";
    entries.set(name, { key, line, value: scalar });
  }
  return { document, entries, isEmpty };
}

/** The file's entries by lower-case key. */
export async function readConfig(path: string): Promise<ReadonlyMap<string, ConfigEntry>> {
  const text = readConfigText(path);
  // A fresh scaffold should not make every command load the parser.
  return hasOnlyComments(text) ? new Map() : (await parse(path, text)).entries;
}

/** Sets one key, and keeps the file's comments, order, line endings and symlink. */
export async function writeConfigValue(
  path: string,
  name: string,
  value: string | boolean,
): Promise<void> {
  const exists = existsSync(path);
  const text = exists ? readConfigText(path) : "";
  if (text.includes("\ufffd")) {
    throw configError(path, text.split("\ufffd")[0]!.split("\n").length, "this is not UTF-8 text");
  }
  const { document, entries, isEmpty } = await parse(path, text);
  let edited: string;
  if (isEmpty) {
    const { stringify } = await import("yaml");
    const kept = hasOnlyComments(text) ? text : text.replace(/^[ \t]*[^\s#].*/gm, "");
    edited = (kept.trim() && `${kept.trimEnd()}\n`) + stringify({ [name]: value });
  } else {
    document.set(entries.get(name)?.key ?? name, value);
    edited = document.toString({ lineWidth: 0 });
  }
  const withEndings = edited.replace(/\r?\n/g, text.includes("\r\n") ? "\r\n" : "\n");
  await writePrivateFile(exists ? realpathSync(path) : path, withEndings);
}
