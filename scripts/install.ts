/** `deno task install` puts both programs into Deno's install root, independent of this clone. */

import { cpSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import { DENO_FLAGS } from "../commands/deno_flags.ts";
import { homeDirectory } from "../lib/system/environment.ts";
import { bundle } from "./bundle.ts";
import { print, PROGRAMS } from "./toolchain.ts";

const env = Deno.env.toObject();
// Deno takes a root that ends in `bin` to be that directory itself.
const root = resolve(env.DENO_INSTALL_ROOT || join(homeDirectory(env), ".deno")).replace(
  /[\\/]bin$/,
  "",
);
const bin = join(root, "bin");
const home = join(root, "lib", "molkit");

/** A Deno that came from npx is not on PATH and may be cleaned away, so we keep a copy of it. */
async function runtime(): Promise<string> {
  const running = Deno.execPath();
  if (!running.includes("node_modules")) return "deno";
  const copy = join(home, basename(running));
  await Deno.copyFile(running, `${copy}.new`);
  await Deno.rename(`${copy}.new`, copy);
  return copy;
}

async function writeLauncher(program: string, words: string[]): Promise<void> {
  const posix = words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");
  await Deno.writeTextFile(join(bin, program), `#!/bin/sh\nexec ${posix} "$@"\n`, { mode: 0o755 });
  if (Deno.build.os !== "windows") return;
  const batch = words.map((word) => `"${word.replaceAll("%", "%%")}"`).join(" ");
  await Deno.writeTextFile(join(bin, `${program}.cmd`), `@${batch} %*\r\n`);
}

const built = await Deno.makeTempDir();
await bundle(built);
// An earlier version's chunks stay, since a bridge that is still running may yet load one.
cpSync(built, home, { recursive: true });
await Deno.remove(built, { recursive: true });
await Deno.chmod(home, 0o755);
await Deno.mkdir(bin, { recursive: true });
const start = [
  await runtime(),
  "run",
  "-q",
  "--no-config",
  ...DENO_FLAGS,
  join(home, "main.js"),
];
for (const program of PROGRAMS) await writeLauncher(program, [...start, program]);

print(`Installed ${PROGRAMS.join(" and ")} in ${bin}\n`);
if (!env.PATH?.split(delimiter).includes(bin)) print("Add that directory to your PATH.\n");
