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

export const accessOption: z.ZodType<Access, string | undefined> = parsedOption((text) => {
  const level = LEVELS.find((each) => each === text.trim().toLowerCase());
  if (level) return level;
  throw new Error(`must be read, edit or full, not ${JSON.stringify(text)}`);
}).default("read");

/** The path with symlinks resolved, as far as it exists. */
export function realPath(path: string): string {
  try {
    return Deno.realPathSync(path);
  } catch (cause) {
    if (cause instanceof Deno.errors.NotCapable) throw cause;
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** Whether `path` is `directory` or lies under it. Both must be real paths. */
export function isInside(directory: string, path: string): boolean {
  const way = relative(directory, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** The places that hold logins or other senders' conversations. */
function privatePlaces({ env, stateDirectory }: BackendHost): string[] {
  // A container may have no home at all.
  const home = env.HOME || env.USERPROFILE ? homeDirectory(env) : undefined;
  return [
    ...home ? ["", ".config/molecule", ".config/molty", ".claude", ".ssh"] : [],
  ].map((name) => join(home!, name)).concat(
    env.XDG_CONFIG_HOME ? [join(env.XDG_CONFIG_HOME, "molecule")] : [],
    env.CLAUDE_CONFIG_DIR || [],
    stateDirectory,
  );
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
  const own = join(host.stateDirectory, "work");
  makePrivateDirectory(own);
  return Deno.realPathSync(own);
}
