/** From what a person or an agent wrote to what should be said. */

import { abortable, settlesWithin } from "../system/time.ts";
import { MarkdownReader } from "./markdown.ts";
import { SentenceSplitter } from "./sentence_splitter.ts";

/** How long streamed text must stall before its last full stop is believed. */
const STALLS = [{ ms: 200, ending: "likely" }, { ms: 800, ending: "possibly" }] as const;

/** The text without Markdown marks, emoji and URLs. Empty if it has nothing to say. */
export function speakableText(text: string): string {
  const plain = new MarkdownReader().push(`${text}\n`)
    .replace(/[^\S\n]+/g, " ").replace(/ (?=[.,;:!?]+(\s|$))/g, "").replace(/ ?\n\s*/g, "\n");
  return /[\p{L}\p{N}]/u.test(plain) ? plain.trim() : "";
}

/**
 * Speakable pieces of about a sentence each, the first of them short. Text that is still streaming
 * in gives each piece as soon as it is complete, even if nothing follows it for a while.
 */
export async function* sentencesOf(
  text: string | AsyncIterable<string>,
  signal?: AbortSignal,
): AsyncGenerator<string> {
  const markdown = new MarkdownReader();
  const splitter = new SentenceSplitter();
  const add = (part: string) => splitter.push(markdown.push(part));
  if (typeof text === "string") add(text);
  else {
    const parts = text[Symbol.asyncIterator]();
    try {
      while (true) {
        const next = abortable(parts.next(), signal);
        for (const { ms, ending } of STALLS) {
          if (await settlesWithin(ms, next)) break;
          splitter.push(markdown.pause());
          yield* splitter.take(ending);
        }
        const { done, value } = await next;
        if (done) break;
        add(value);
        yield* splitter.take();
      }
    } finally {
      // Not awaited: a generator that is waiting for its next part would hold this up.
      parts.return?.().catch(() => {});
    }
  }
  add("\n");
  splitter.push("\n");
  yield* splitter.take();
}
