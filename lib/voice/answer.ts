/** One turn: the agent writes, and the device speaks behind it. */

import type { Backend } from "../backends/backend.ts";
import type { Conversation, Device } from "../device/device.ts";
import { hasCode, type MolkitError, toMolkitError } from "../system/errors.ts";
import { onAbort } from "../system/time.ts";
import type { TurnTimes, VoiceEvent, VoiceTurn } from "./events.ts";
import type { Utterance } from "./utterances.ts";

const NOT_HEARD = "Sorry, I did not catch that.";
const NOT_ANSWERED = "Sorry, something went wrong.";

/** Ahead of the relay's own filler, which comes after about 2.5 s. */
const COVER_AFTER_MS = 1200;
const QUICK_PHRASES = ["let_me_think", "one_sec", "let_me_see", "hmm"];
/** The turn is no longer ours to answer, so the agent stops and no apology is owed. */
const NOT_OURS = ["stale", "turn_claimed", "turn_closed"];

export interface Parties {
  device: Device;
  conversation: Conversation;
  backend: Backend;
  /** The backend's name for this conversation. */
  key: string;
  report(event: VoiceEvent): void;
}

/** Never rejects: a failure, like an interruption by `signal`, is the turn's outcome. */
export async function answer(
  turn: number,
  utterance: Utterance,
  { device, conversation, backend, key, report }: Parties,
  signal: AbortSignal,
): Promise<VoiceTurn> {
  const { text: heard, turnId: inReplyTo } = utterance;
  const stop = new AbortController();
  using _ = onAbort(signal, () => stop.abort(signal.reason));
  const moments: Moments = {};
  let error = utterance.error;
  let reply = "";
  let isListenedTo = true;

  async function write(words: ReadableStreamDefaultController<string>): Promise<void> {
    const onText = (text: string) => {
      if (!text || stop.signal.aborted) return;
      moments.firstText ??= performance.now();
      reply += text;
      if (isListenedTo) words.enqueue(text);
      report({ event: "text", text });
    };
    try {
      report({ event: "heard", text: heard });
      const { text } = await backend.reply({ conversation: key, text: heard }, {
        signal: stop.signal,
        onText,
      });
      onText(unstreamed(text, reply));
      moments.answered = performance.now();
    } catch (thrown) {
      if (!stop.signal.aborted) fail(thrown);
    }
    if (isListenedTo) words.close();
  }

  function fail(thrown: unknown): void {
    error ??= toMolkitError(thrown);
    if (hasCode(thrown, ...NOT_OURS)) stop.abort(thrown);
  }

  async function speak(text: string | AsyncIterable<string>): Promise<void> {
    const onClip = () => moments.firstSound ??= performance.now();
    // If the device fails, the agent still finishes: it may be acting, and its words are reported.
    await conversation.speak(text, { signal: stop.signal, inReplyTo, onClip })
      .catch((thrown) => stop.signal.aborted || fail(thrown));
    moments.spoken = performance.now();
  }

  function cover(): void {
    if (!inReplyTo || utterance.isCovered || moments.firstSound !== undefined) return;
    const id = QUICK_PHRASES[(turn - 1) % QUICK_PHRASES.length]!;
    // An older relay has no phrases, and the answer matters more.
    device.quick({ id, in_reply_to: inReplyTo }, { signal: stop.signal })
      .catch((thrown) => hasCode(thrown, ...NOT_OURS) && fail(thrown));
  }

  if (!error) {
    let writing;
    const words = new ReadableStream<string>({
      start: (controller) => void (writing = write(controller)),
      cancel: () => void (isListenedTo = false),
    });
    const slow = setTimeout(cover, COVER_AFTER_MS);
    await Promise.all([writing, speak(words)]);
    clearTimeout(slow);
  }
  if (error && !stop.signal.aborted && !hasCode(error, ...NOT_OURS)) {
    await speak(utterance.error ? NOT_HEARD : NOT_ANSWERED);
  }
  stop.abort();

  const outcome = outcomeOf(error, signal);
  return { turn, heard, reply: reply.trim(), outcome, error, ms: timesOf(utterance, moments) };
}

/** What is left to say of the final answer, for an agent that streamed part of it or none. */
function unstreamed(final: string, streamed: string): string {
  if (final.startsWith(streamed)) return final.slice(streamed.length);
  const squeezed = (text: string) => text.replace(/\s+/g, "");
  return squeezed(streamed).includes(squeezed(final)) ? "" : `\n\n${final}`;
}

function outcomeOf(error: MolkitError | undefined, signal: AbortSignal): VoiceTurn["outcome"] {
  if (error) return NOT_OURS.includes(error.code) ? "skipped" : "failed";
  return signal.aborted ? "interrupted" : "answered";
}

type Moments = Partial<Record<"firstText" | "answered" | "firstSound" | "spoken", number>>;

function timesOf({ endedAt, transcribedAt, speechMs }: Utterance, at: Moments): TurnTimes {
  const span = (from?: number, to?: number) =>
    from === undefined || to === undefined ? undefined : Math.round(to - from);
  return {
    speech: span(0, speechMs),
    stt: span(endedAt, transcribedAt),
    first_text: span(transcribedAt, at.firstText),
    agent: span(transcribedAt, at.answered),
    first_sound: span(endedAt, at.firstSound),
    speaking: span(at.firstSound, at.spoken),
    total: span(endedAt, performance.now())!,
  };
}
