/** `deno task reference` writes `docs/commands.md` from the command trees. */

import { join } from "node:path";
import type { Command, Option } from "commander";
import type { Context } from "../commands/context.ts";
import { createProgram as molecule } from "../commands/molecule/program.ts";
import { createProgram as molty } from "../commands/molty/program.ts";
import { ROOT } from "./toolchain.ts";

export const REFERENCE_PATH = join(ROOT, "docs", "commands.md");

/** Keeps `<id>` and `*` from being read as markup, outside code spans. */
function prose(text: string): string {
  return text.replace(/`[^`]*`|[<*]/g, (match) => match.length > 1 ? match : `\\${match}`);
}

function section(command: Command, lead: string): string[] {
  const help = command.createHelp();
  const path = `${lead}${command.name()}`;
  const children = help.visibleCommands(command).filter((child) => child.name() !== "help");
  const isShown = (option: Option) => option.long !== "--help";
  const items = [
    ...command.registeredArguments.map((each) => [each.name(), help.argumentDescription(each)]),
    ...help.visibleOptions(command).filter(isShown).map((
      each,
    ) => [each.flags, help.optionDescription(each)]),
  ].filter(([, text]) => text).map(([term, text]) => `- \`${term}\`: ${prose(text!)}`);
  const usage = command.usage().replace(/\[options\] ?| ?\[command\]/g, "");
  const own = [
    `${lead ? "###" : "##"} \`${`${path} ${usage}`.trim()}\``,
    prose(command.description().replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".")),
    items.join("\n"),
  ];
  const isGroup = lead && children.length && !items.length;
  return [...isGroup ? [] : own, ...children.flatMap((child) => section(child, `${path} `))];
}

export function commandReference(): string {
  // Building a tree runs no command, so it only needs somewhere to point its output.
  const context = { stdout: {}, stderr: {} } as Context;
  const blocks = [
    "# Command reference",
    "`deno task reference` writes this page from the programs' own help. A program's flags work " +
    "before or after any of its commands.",
    ...[molecule, molty].flatMap((create) => section(create(context), "")),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

if (import.meta.main) Deno.writeTextFileSync(REFERENCE_PATH, commandReference());
