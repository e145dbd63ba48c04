import type { Command } from "commander";
import type { Context } from "../../context.ts";

export function addMcpCommand(program: Command, context: Context): void {
  program.command("mcp")
    .description("Serve the device's tools to an MCP client on stdin and stdout")
    .action(async (_, command: Command) => {
      const { serveMolty } = await import("./serve.ts");
      await serveMolty(command.optsWithGlobals(), context);
    });
}
