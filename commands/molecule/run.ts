import { toMolkitError } from "../../lib/system/errors.ts";
import { terminalSafe } from "../../lib/system/text.ts";
import type { Context } from "../context.ts";

/** Runs one command line and gives its exit status: 2 for a usage error, and 1 for any other. */
export async function run(args: string[], context: Context): Promise<number> {
  try {
    // An MCP client waits for this at each of its starts, and it has no flags to parse.
    if (args.join() !== "mcp") return await (await import("./program.ts")).dispatch(args, context);
    await (await import("./mcp/serve.ts")).serveMolecule({}, context);
    return 0;
  } catch (thrown) {
    const { code, message, hint } = toMolkitError(thrown);
    context.stderr.write(terminalSafe(`molecule: ${message}\n${hint ? `${hint}\n` : ""}`));
    return code === "usage" ? 2 : 1;
  }
}
