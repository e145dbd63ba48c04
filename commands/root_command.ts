import { Command } from "commander";
import type { Context, Output } from "./context.ts";

/** A program's root command, which leaves the process alone: it neither prints to it nor exits. */
export function rootCommand(
  name: string,
  { stdout, stderr }: Context,
  outputError: (text: string, write: (text: string) => void) => void,
): Command {
  const width = (output: Output) => output.isTerminal && Deno.consoleSize().columns || 80;
  return new Command(name)
    .configureOutput({
      writeOut: stdout.write,
      writeErr: stderr.write,
      outputError,
      getOutHelpWidth: () => width(stdout),
      getErrHelpWidth: () => width(stderr),
      getOutHasColors: () => false,
      getErrHasColors: () => false,
    })
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();
}
