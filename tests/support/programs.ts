import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Where `scripts/install_test_programs.sh` puts the pinned agents and their Node. */
const TOOLS = join(ROOT, ".tools");
export const PINNED_NODE_BIN = join(TOOLS, "node", "bin");

/** Enough for a shell script, and free of any agent that the developer has installed. */
export const SYSTEM_PATH = "/usr/bin:/bin";

function found(name: string, path?: string) {
  if (!path && Deno.env.get("MOLKIT_REQUIRE_PROGRAMS")) {
    throw new Error(`${name} is not installed, and MOLKIT_REQUIRE_PROGRAMS forbids skipping`);
  }
  return path;
}

/** An ordinary program on PATH, or undefined: use `{ ignore: !path }`. Never for an agent. */
export function systemProgram(name: string) {
  const folders = Deno.env.get("PATH")?.split(delimiter) ?? [];
  return found(name, folders.map((folder) => join(folder, name)).find(existsSync));
}

/** Our own pinned copy of an npm program, or undefined. PATH is never searched. */
export function pinnedProgram(name: string) {
  return found(name, [join(TOOLS, "node_modules", ".bin", name)].find(existsSync));
}

/** Reference material that lives beside the project, or undefined where it is absent. */
export function sharedPath(...segments: string[]) {
  return [join(ROOT, "..", "shared", ...segments)].find(existsSync);
}
