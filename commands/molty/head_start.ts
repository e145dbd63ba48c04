import type { Tts } from "../../lib/speech/engines.ts";
import { sentencesOf } from "../../lib/speech/sentences.ts";
import { abortable, sleep } from "../../lib/system/time.ts";

/**
 * An engine that is already working on the first sentence of `text`. Loading the schemas and the
 * transport takes about as long as that sentence does, so a new process does both at once.
 */
export async function withHeadStart(tts: Tts, text: string): Promise<Tts & AsyncDisposable> {
  const { value: sentence } = await sentencesOf(text).next();
  const stop = new AbortController();
  let early = sentence ? tts.synthesize(sentence, { signal: stop.signal }) : undefined;
  const ended = early?.catch(() => {});
  // Loading blocks this thread, and handing over the text takes several turns of the event loop.
  for (let turn = 0; turn < 4; turn++) await sleep(1);
  return {
    async synthesize(text, options) {
      if (!early || text !== sentence) return await tts.synthesize(text, options);
      const wav = early;
      early = undefined;
      return await abortable(wav, options.signal);
    },
    async [Symbol.asyncDispose]() {
      stop.abort();
      await ended;
    },
  };
}
