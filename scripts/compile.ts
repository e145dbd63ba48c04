/** `deno task compile [--target <triple>|all]… [--out <dir>]` builds the standalone binaries. */

import { createHash } from "node:crypto";
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { DENO_FLAGS } from "../commands/deno_flags.ts";
import { VERSION } from "../lib/version.ts";
import { bundle } from "./bundle.ts";
import { deno, print, PROGRAMS, ROOT, step } from "./toolchain.ts";

const TARGETS = [
  "x86_64-unknown-linux-gnu",
  "aarch64-unknown-linux-gnu",
  "x86_64-apple-darwin",
  "aarch64-apple-darwin",
  "x86_64-pc-windows-msvc",
  "aarch64-pc-windows-msvc",
];

/** Builds both binaries into `<out>/<target>/`, and gives the name of their archive in `out`. */
async function compile(entry: string, target: string, out: string): Promise<string> {
  const isWindows = target.includes("windows");
  const directory = join(out, target);
  const files = ["LICENSE"];
  await Deno.mkdir(directory, { recursive: true });
  await Deno.copyFile(join(ROOT, "LICENSE"), join(directory, "LICENSE"));
  for (const program of PROGRAMS) {
    const file = isWindows ? `${program}.exe` : program;
    files.push(file);
    // The bundle is embedded, not the source, so a binary holds just what the tests ran.
    await deno([
      ...["compile", "-q", "--no-config", "--no-lock", "--no-check", ...DENO_FLAGS],
      ...["--target", target, "--include", dirname(entry), "--output", join(directory, file)],
      ...[entry, program],
    ]);
  }
  const archive = `molkit-${VERSION}-${target}.${isWindows ? "zip" : "tar.gz"}`;
  await Deno.remove(join(out, archive)).catch(() => {});
  // Only Windows' own tar can write a zip.
  const [packer, flags] = isWindows && Deno.build.os !== "windows"
    ? ["zip", "-q"]
    : ["tar", "-caf"];
  await step(packer, [flags, `../${archive}`, ...files], directory);
  return archive;
}

const { values } = parseArgs({
  args: Deno.args,
  options: {
    target: { type: "string", multiple: true, default: [Deno.build.target] },
    out: { type: "string", default: join(ROOT, "dist") },
  },
});
const targets = values.target.includes("all") ? TARGETS : values.target;
const unknown = targets.find((target) => !TARGETS.includes(target));
if (unknown !== undefined) {
  print(`There is no target ${unknown}. The targets: all, ${TARGETS.join(", ")}\n`);
  Deno.exit(2);
}

const out = resolve(values.out);
const entry = await bundle(join(out, "bundle"));
let sums = "";
for (const target of targets) {
  const archive = await compile(entry, target, out);
  const digest = createHash("sha256").update(await Deno.readFile(join(out, archive))).digest("hex");
  sums += `${digest}  ${archive}\n`;
  print(`${join(out, archive)}\n`);
}
await Deno.writeTextFile(join(out, "SHA256SUMS"), sums);
