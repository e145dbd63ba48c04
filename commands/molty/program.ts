import { type Command, CommanderError } from "commander";
import { toMolkitError, usageError } from "../../lib/system/errors.ts";
import { terminalSafe } from "../../lib/system/text.ts";
import { parseDuration } from "../../lib/system/time.ts";
import { VERSION } from "../../lib/version.ts";
import { addCompletionCommand } from "../completion.ts";
import type { Context } from "../context.ts";
import { rootCommand } from "../root_command.ts";
import { fromGoFlags, type Seen } from "./go_flags.ts";
import { addMcpCommand } from "./mcp/commands.ts";
import { addSimCommand } from "./sim/commands.ts";
import { addVerbs, inFlagTerms } from "./verbs.ts";
import { addVoiceCommands } from "./voice/commands.ts";

/** The command tree. Each action imports what it runs, so that `--help` loads none of it. */
export function createProgram(context: Context): Command {
  const program = rootCommand("molty", context, () => {})
    .description("Drive a Molty desk device, directly or through its relay")
    .version(`molty ${VERSION}`, "--version")
    .option(
      "--device <url|id>",
      "the device's URL, or its id on a relay (default: MOLTY_DEVICE, the saved link, " +
        "MOLTY_URL, then USB and mDNS)",
    )
    .option("--relay <url>", "the relay (default: MOLTY_RELAY, then the saved link)")
    .option("--token <token>", "the relay's token (default: MOLTY_TOKEN, then the saved link)")
    .option("--json", "print one line of JSON, for errors too")
    .option(
      "--tts-cmd <command>",
      "a shell command from text on stdin to WAV on stdout (default: MOLTY_TTS_CMD, then an installed engine)",
    )
    .option(
      "--stt-cmd <command>",
      "a shell command from WAV on stdin to text on stdout (default: MOLTY_STT_CMD)",
    )
    .option(
      "--timeout <duration>",
      "give up after this long, such as 30s",
      (text) => parseDuration(text, "--timeout"),
    );
  addVerbs(program, context);
  addVoiceCommands(program, context);
  addSimCommand(program, context);
  addMcpCommand(program, context);
  addCompletionCommand(program, context);
  program.command("version").description("Print the version")
    .action(() => context.stdout.write(`molty ${VERSION}\n`));
  return program;
}

function fromCommander({ code, message }: CommanderError): Error {
  const text = code === "commander.help" ? "No command given" : message.replace(/^error: /, "");
  return usageError(text.replaceAll("\n", " "), "See molty --help");
}

/** Runs one command line and gives its exit status, which is 0 or 1. */
export async function run(args: string[], context: Context): Promise<number> {
  const program = createProgram(context);
  const seen: Seen = {};
  try {
    const rewritten = fromGoFlags(args, program, seen);
    await program.parseAsync(rewritten, { from: "user" });
    return 0;
  } catch (thrown) {
    if (thrown instanceof CommanderError && thrown.exitCode === 0) return 0;
    const error = toMolkitError(thrown instanceof CommanderError ? fromCommander(thrown) : thrown);
    const { code, hint, details } = error;
    const message = code === "usage" ? inFlagTerms(error.message) : error.message;
    // The server's stdout belongs to JSON-RPC.
    const json = seen.json && seen.verb !== "mcp";
    if (json) {
      const { printResult } = await import("./session.ts");
      printResult({ ...details, ok: false, error: message, code, hint }, { json }, context);
    } else {
      const lines = [`molty: ${message}`, details?.stderr, hint].filter(Boolean);
      context.stderr.write(terminalSafe(`${lines.join("\n")}\n`));
    }
    return 1;
  }
}
