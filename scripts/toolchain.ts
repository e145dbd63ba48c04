/** What the build scripts share. */

import { join } from "node:path";
import { outputTo } from "../commands/output_stream.ts";

export const ROOT = join(import.meta.dirname!, "..");
export const PROGRAMS = ["molecule", "molty"] as const;
export const print = outputTo(Deno.stdout).write;

/** Runs a build step, with its output shown. */
export async function step(command: string, args: string[], cwd: string = ROOT): Promise<void> {
  const { success } = await new Deno.Command(command, { args, cwd }).spawn().status;
  if (!success) throw new Error(`${command} ${args[0]} failed`);
}

export function deno(args: string[]): Promise<void> {
  return step(Deno.execPath(), args);
}
