/** Bundles both programs into `dist/bundle/`, split so that a command loads only what it uses. */

import { join } from "node:path";
import { deno, ROOT } from "./toolchain.ts";

/** Before it runs anything, Deno reads every file that an `import("literal")` can reach. */
function hideLazyImports(code: string): string {
  return code.replace(/\bimport\(("\.\/[^"]+")\)/g, "import(String($1))");
}

/**
 * Commander imports three of Node's modules for features that we do not use, and they take longer
 * to load than Deno takes to start. This loads each at its first use instead.
 */
function deferUnusedModules(code: string): string {
  if (!code.includes("commander.helpDisplayed") || !code.includes('"node:child_process"')) {
    return code;
  }
  return code.replace(
    /\bimport ([\w$]+) from("node:(?:child_process|fs|process)")/g,
    "var $1=new Proxy({},{get:(_,key)=>globalThis.process.getBuiltinModule($2)[key]})",
  );
}

/** Builds the bundle and gives the path of its entry point. */
export async function bundle(directory: string = join(ROOT, "dist", "bundle")): Promise<string> {
  await Deno.remove(directory, { recursive: true }).catch(() => {});
  await deno(["bundle", "-q", "--minify", "--code-splitting", "--outdir", directory, "main.ts"]);
  for (const { name } of Deno.readDirSync(directory)) {
    const path = join(directory, name);
    Deno.writeTextFileSync(path, deferUnusedModules(hideLazyImports(Deno.readTextFileSync(path))));
  }
  return join(directory, "main.js");
}

if (import.meta.main) await bundle();
