import { MolkitError, usageError } from "../../lib/system/errors.ts";
import { readBounded } from "../../lib/system/streams.ts";
import { terminalSafe } from "../../lib/system/text.ts";
import type { Context } from "../context.ts";

/** All of stdin as text. `what` names it, as the subject of a sentence. */
export async function readStdin(
  { stdin }: Context,
  maxBytes: number,
  what: string,
): Promise<string> {
  const bytes = await readBounded(stdin.readable, maxBytes, what);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw usageError(`${what} is not UTF-8 text`);
  }
}

export async function confirm({ stdin, stderr }: Context, question: string): Promise<boolean> {
  stderr.write(`${terminalSafe(question)} [y/N] `);
  // A terminal hands over one line at a time.
  for await (const line of stdin.readable) {
    return /^y(es)?$/i.test(new TextDecoder().decode(line).trim());
  }
  return false;
}

/** Reads a line from the terminal without showing it. */
export async function readHidden({ stdin, stderr }: Context, label: string): Promise<string> {
  const reader = stdin.readable.getReader();
  const decoder = new TextDecoder();
  let typed = "";
  stdin.setRaw(true);
  try {
    stderr.write(terminalSafe(label));
    for (let chunk; (chunk = (await reader.read()).value);) {
      for (const key of decoder.decode(chunk, { stream: true })) {
        if (key === "\x03") throw new MolkitError("cancelled", "Cancelled");
        if ("\r\n\x04".includes(key)) return terminalSafe(typed);
        typed = key === "\x15" ? "" : "\x7f\b".includes(key) ? typed.slice(0, -1) : typed + key;
      }
    }
    return terminalSafe(typed);
  } finally {
    stdin.setRaw(false);
    stderr.write("\n");
  }
}
