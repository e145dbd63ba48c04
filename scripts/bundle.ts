/** Bundles both programs into `dist/bundle/`, split so that a command loads only what it uses. */

import { join } from "node:path";

const ROOT = join(import.meta.dirname!, "..");

/** Builds the bundle and gives the path of its entry point. */
export async function bundle(directory: string = join(ROOT, "dist", "bundle")): Promise<string> {
  await Deno.remove(directory, { recursive: true }).catch(() => {});
  const { success } = await new Deno.Command(Deno.execPath(), {
    args: ["bundle", "-q", "--minify", "--code-splitting", "--outdir", directory, "main.ts"],
    cwd: ROOT,
  }).spawn().status;
  if (!success) throw new Error("deno bundle failed");
  return join(directory, "main.js");
}

if (import.meta.main) await bundle();
