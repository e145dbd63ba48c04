import { join } from "node:path";
import { exists } from "../lib/system/files.ts";
import { deno, ROOT } from "./toolchain.ts";

/**
 * Third-party agents call home. So where the pinned ones are installed, this runs `script` again in a
 * network namespace with only loopback, and exits with its status.
 */
export async function keepToLoopback(script: string): Promise<void> {
  const hasAgents = exists(join(ROOT, ".tools", "node_modules"));
  if (!hasAgents || Deno.networkInterfaces().every(({ name }) => name === "lo")) return;
  // No package can be fetched from inside, and `deno bundle` fetches its bundler at first use.
  await deno(["install", "-q"]);
  await deno(["bundle", "-q", "data:text/javascript,"]);
  const namespace = ["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"];
  const again = [
    Deno.execPath(),
    "run",
    "-q",
    "--no-prompt",
    "-P=development",
    script,
    ...Deno.args,
  ];
  const { code } = await new Deno.Command("bwrap", { args: [...namespace, ...again] }).spawn()
    .status;
  Deno.exit(code);
}
