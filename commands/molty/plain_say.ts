import type { GlobalFlags } from "./session.ts";

const VALUE_FLAGS = new Map([["--device", "device"], ["--tts-cmd", "ttsCmd"]]);

/**
 * Reads the usual form of `molty say`, so that its engine need not wait for commander to load.
 * Any other line, and any doubtful one, is left to commander.
 */
export function plainSay(
  args: readonly string[],
): { flags: GlobalFlags; words: string[] } | undefined {
  const flags: Record<string, string | boolean> = {};
  const operands: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const arg = args[at]!;
    const name = VALUE_FLAGS.get(arg);
    if (name && at + 1 < args.length) flags[name] = args[++at]!;
    else if (arg === "--json") flags.json = true;
    else if (arg.startsWith("-")) return undefined;
    else operands.push(arg);
  }
  const [verb, ...words] = operands;
  return verb === "say" && words.length ? { flags, words } : undefined;
}
