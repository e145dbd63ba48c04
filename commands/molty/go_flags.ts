/** Rewrites a command line that Go's flag package accepts into one that commander does. */

import type { Command, Option } from "commander";
import { usageError } from "../../lib/system/errors.ts";
import { excerpt } from "../../lib/system/text.ts";

const TRUE = /^(1|t|true)$/i;
const FALSE = /^(0|f|false)$/i;

/** What decides how a fault is reported, as far as the line was read before it. */
export interface Seen {
  verb?: string;
  json?: boolean;
}

function optionsUnder(command: Command): Option[] {
  return [...command.options, ...command.commands.flatMap(optionsUnder)];
}

/**
 * Flags may have one dash, stand before the verb, and be switched with `=true` or `=false`.
 * `seen` is filled in along the way.
 */
export function fromGoFlags(
  args: readonly string[],
  program: Command,
  seen: Seen,
): string[] {
  const options = optionsUnder(program);
  const flags = new Map<string | symbol, string[]>();
  const words: string[] = [];
  const rest = [...args];
  for (let arg; (arg = rest.shift()) !== undefined && arg !== "--";) {
    const [, name, attached] = /^--?([a-z][^=]*)(?:=(.*))?$/is.exec(arg) ?? [];
    if (name === undefined) {
      seen.verb ??= arg;
      words.push(arg);
    } else if (name === "h" || name === "help") {
      flags.set(name, ["--help"]);
    } else {
      const isNamed = ({ long, short }: Option) => long === `--${name}` || short === `-${name}`;
      const verb = program.commands.find((command) => command.name() === seen.verb);
      const option = verb?.options.find(isNamed) ?? options.find(isNamed);
      if (!option?.long) {
        const hint = "See molty --help. Put -- before text that starts with a dash";
        throw usageError(`Unknown flag --${excerpt(name, 40)}`, hint);
      }
      if (option.required || option.optional) {
        const value = attached ?? (option.required ? rest.shift() : undefined);
        if (value === undefined && option.required) {
          throw usageError(`${option.long} needs a value`);
        }
        flags.set(Symbol(), [value === undefined ? option.long : `${option.long}=${value}`]);
      } else {
        const on = attached === undefined || TRUE.test(attached);
        if (!on && !FALSE.test(attached)) throw usageError(`${option.long} is true or false`);
        // Commander gives a verb's switch to the global flag of that name, which wants a value.
        const suffix = program.options.find(isNamed)?.required ? "=" : "";
        flags.set(option.long, on ? [option.long + suffix] : []);
        if (name === "json") seen.json = on;
      }
    }
  }
  const [verb, ...operands] = [...words, ...rest];
  const lead = verb === undefined ? [] : [verb];
  return [...lead, ...[...flags.values()].flat(), ...operands.length ? ["--", ...operands] : []];
}
