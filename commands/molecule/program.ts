import { Command, CommanderError, Option } from "commander";
import { toMolkitError } from "../../lib/system/errors.ts";
import { terminalSafe } from "../../lib/system/text.ts";
import { VERSION } from "../../lib/version.ts";
import { addCompletionCommand } from "../completion.ts";
import type { Context } from "../context.ts";
import { addBridgeCommands } from "./bridge/commands.ts";
import { addManagementCommands } from "./manage/commands.ts";
import { addMcpCommand } from "./mcp/commands.ts";
import { addRuntimeCommands } from "./runtime/commands.ts";
import { addSettingsCommands } from "./settings/commands.ts";
import { addSimCommand } from "./sim/commands.ts";

/** The command tree. Each action imports what it runs, so that `--help` loads none of it. */
export function createProgram(context: Context): Command {
  const program = new Command("molecule")
    .description("Manage a Molecule AI platform, and bridge a workspace to a local agent")
    .version(`molecule version ${VERSION}`, "--version")
    .option(
      "--api-url <url>",
      "the platform (default: MOLECULE_API_URL, the config file, then http://localhost:8080)",
    )
    .option("--config <file>", "the config file to use")
    .addOption(
      new Option("-o, --output <format>", "output format").choices(["table", "json", "yaml"]),
    )
    .option("-v, --verbose", "trace requests on stderr, with secrets hidden")
    .configureOutput({
      writeOut: context.stdout.write,
      writeErr: context.stderr.write,
      outputError: (text, write) => write(terminalSafe(text.replace(/^error:/, "molecule:"))),
    })
    .showHelpAfterError("Add --help to see the usage. Put -- before text that starts with a dash")
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
  addManagementCommands(program, context);
  addBridgeCommands(program, context);
  addRuntimeCommands(program, context);
  addMcpCommand(program, context);
  addSettingsCommands(program, context);
  addSimCommand(program, context);
  addCompletionCommand(program, context);
  return program;
}

/** Runs one command line and gives its exit status. */
export async function run(args: string[], context: Context): Promise<number> {
  try {
    await createProgram(context).parseAsync(args, { from: "user" });
    return 0;
  } catch (thrown) {
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? 0 : 2;
    const { code, message, hint } = toMolkitError(thrown);
    context.stderr.write(terminalSafe(`molecule: ${message}\n${hint ? `${hint}\n` : ""}`));
    return code === "usage" ? 2 : 1;
  }
}
