/** What an agent may do, and the directory in which it may do it. */

import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type * as z from "zod";
import { homeDirectory } from "../system/environment.ts";
import { usageError } from "../system/errors.ts";
import { fileError, makePrivateDirectory } from "../system/files.ts";
import type { BackendHost } from "./backend.ts";
import { parsedOption } from "./options.ts";

const LEVELS = ["read", "edit", "full"] as const;

/** `read` the working directory, also `edit` files in it, or have the operator's `full` rights. */
export type Access = "read" | "edit" | "full";

/** Files in which molkit itself looks for a credential. No restrained agent may touch one. */
export const CREDENTIAL_FILES: readonly string[] = ["molecule.yaml", ".auth_token"];

export const accessOption: z.ZodType<Access, string | undefined> = parsedOption((text) => {
  const level = LEVELS.find((each) => each === text.trim().toLowerCase());
  if (level) return level;
  throw new Error(`must be read, edit or full, not ${JSON.stringify(text)}`);
}).default("read");

/** Where a read or a write of `path` would land: symlinks resolved, even to what is not there yet. */
export function realPath(path: string): string {
  try {
    return Deno.realPathSync(path);
  } catch (cause) {
    if (cause instanceof Deno.errors.NotCapable) throw cause;
    if (dirname(path) === path) return path;
    const parent = realPath(dirname(path));
    // A loop of links fails in another way, so following one here always ends.
    const target = cause instanceof Deno.errors.NotFound ? linkTarget(path) : undefined;
    if (target === undefined) return join(parent, basename(path));
    return realPath(isAbsolute(target) ? target : `${parent}${sep}${target}`);
  }
}

function linkTarget(path: string): string | undefined {
  try {
    return Deno.readLinkSync(path);
  } catch {
    return undefined;
  }
}

/** Whether `path` is `directory` or lies under it. Both must be real paths. */
export function isInside(directory: string, path: string): boolean {
  const way = relative(directory, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** The places that hold logins or other senders' conversations. */
function privatePlaces({ env, cwd, stateDirectory, privatePaths = [] }: BackendHost): string[] {
  // A container may have no home at all.
  const inHome = env.HOME || env.USERPROFILE
    ? ["", ".config/molecule", ".claude", ".ssh"].map((name) => join(homeDirectory(env), name))
    : [];
  const configs = [env.XDG_CONFIG_HOME, env.APPDATA, env.CLAUDE_CONFIG_DIR];
  return [...inHome, ...configs, stateDirectory, ...privatePaths]
    .flatMap((place) => place ? resolve(cwd, place) : []);
}

/** The `dir` option as a real path, or else the directory that the operator started in. */
export function chosenDirectory(host: BackendHost, dir = "."): string {
  // No shell expands the tilde in `dir=~/work`.
  const path = resolve(host.cwd, dir.replace(/^~(?=$|[\\/])/, () => homeDirectory(host.env)));
  try {
    if (Deno.statSync(path).isDirectory) return Deno.realPathSync(path);
  } catch (cause) {
    if (!(cause instanceof Deno.errors.NotFound)) throw fileError("open", path, cause);
  }
  throw usageError(`The agent's working directory ${path} is not a directory`, "Create it first");
}

/**
 * The working directory of an agent that senders can have read all of it, as a real path. One that
 * holds the home, config or state directory is exchanged for a directory of the agent's own, or
 * refused if the operator named it with `dir`. Only `full` access may name such a directory.
 */
export function agentDirectory(
  host: BackendHost,
  { dir, access }: { dir?: string; access?: Access } = {},
): string {
  const directory = chosenDirectory(host, dir);
  const exposed = privatePlaces(host).find((place) => isInside(directory, realPath(place)));
  if (exposed === undefined || (dir !== undefined && access === "full")) return directory;
  if (dir !== undefined) {
    throw usageError(
      `The agent cannot work in ${directory}: any sender could have it read ${exposed}`,
      "Name a project folder with dir=, or leave dir out",
    );
  }
  return ownDirectory(host);
}

/** A directory that holds nothing but what the agent and its senders put there. */
export function ownDirectory(host: BackendHost): string {
  const own = resolve(host.cwd, host.stateDirectory, "work");
  makePrivateDirectory(own);
  return Deno.realPathSync(own);
}
