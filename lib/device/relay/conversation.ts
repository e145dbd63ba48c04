import { sentencesOf } from "../../speech/sentences.ts";
import type { CallOptions } from "../../system/time.ts";
import type { Activity, Conversation, HearOptions, SpeakOptions } from "../device.ts";
import type { Lifetime } from "../lifetime.ts";
import { Mailbox } from "../mailbox.ts";
import { ACTIVITIES, restingMood } from "../moods.ts";
import type { Queue } from "../queue.ts";
import type { Heard, Spoken } from "../results.ts";
import type { Mood } from "../vocabulary.ts";
import type { RelayClient } from "./relay_client.ts";
import { hear, piecesOf, sayPieces, splitPlain, whenFree } from "./relay_speech.ts";

/** A borrowed mood ends by itself after this, so the face recovers if we are killed. */
const LEASE_S = 30;
const RENEW_MS = 20_000;

export interface RelayRig {
  client: RelayClient;
  queue: Queue;
  lifetime: Lifetime;
  /** The last mood seen that was no activity of ours or of the relay's. */
  resting: string;
}

/** The relay sets the face for speech and listening itself. Only `face` borrows it. */
export class RelayConversation implements Conversation {
  #renewal?: ReturnType<typeof setTimeout>;
  #hasBorrowed = false;

  constructor(private readonly rig: RelayRig) {}

  face(activity: Activity, { signal }: CallOptions = {}): Promise<void> {
    const { rig } = this;
    return this.#step(async () => {
      if (!this.#hasBorrowed) {
        const mood = restingMood(await rig.client.command("state", undefined, signal));
        if (!ACTIVITIES.includes(mood as Mood)) rig.resting = mood;
        this.#hasBorrowed = true;
      }
      await rig.client.command("mood", { mood: activity, hold_s: LEASE_S }, signal);
      const renew = () => this.face(activity, { signal: rig.lifetime.ended }).catch(() => {});
      this.#renewal = setTimeout(renew, RENEW_MS);
    }, signal);
  }

  async speak(text: string | AsyncIterable<string>, options: SpeakOptions = {}): Promise<Spoken> {
    const { client, lifetime } = this.rig;
    using scope = lifetime.scope(options.signal);
    const { signal } = scope;
    let spoken: Spoken | undefined;
    for await (
      const pieces of typeof text === "string" ? [piecesOf(text)] : batches(text, signal)
    ) {
      for (const piece of pieces) {
        const delivery = { in_reply_to: options.inReplyTo };
        const say = () => sayPieces(client, [piece], delivery, signal, spoken);
        spoken = await this.#step(() => {
          options.onClip?.();
          return whenFree(say, signal);
        }, signal);
      }
    }
    return spoken ?? { ms: 0 };
  }

  listen({ signal, maxMs, noSpeechMs, endSilenceMs }: HearOptions = {}): Promise<Heard> {
    const args = {
      ms: within(1, 30_000, maxMs),
      no_speech_ms: within(1000, 10_000, noSpeechMs),
      end_silence_ms: within(300, 3000, endSilenceMs),
    };
    return this.#step(() => whenFree(() => hear(this.rig.client, args, signal), signal), signal);
  }

  /** A device that has gone away is no error here: its borrowed mood lapses by itself. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.#step(async () => {
      if (!this.#hasBorrowed) return;
      this.#hasBorrowed = false;
      await this.rig.client.command("mood", { mood: this.rig.resting, hold_s: 0 });
    }).catch(() => {});
  }

  #step<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.rig.queue.run(() => {
      clearTimeout(this.#renewal);
      return work();
    }, signal);
  }
}

function within(min: number, max: number, ms?: number): number | undefined {
  return ms === undefined ? undefined : Math.round(Math.min(Math.max(ms, min), max));
}

/** Each job adds a pause for synthesis, so all that came during one is sent as the next. */
async function* batches(
  text: AsyncIterable<string>,
  signal: AbortSignal,
): AsyncGenerator<string[]> {
  const sentences = new Mailbox<string | undefined>();
  (async () => {
    for await (const sentence of sentencesOf(text, signal)) sentences.push(sentence);
    sentences.push(undefined);
  })().catch((error) => sentences.fail(error));
  for (let hasEnded = false; !hasEnded;) {
    const batch = [await sentences.take(signal)];
    while (!sentences.isEmpty) batch.push(await sentences.take(signal));
    hasEnded = batch.at(-1) === undefined;
    yield splitPlain(batch.join(" "));
  }
}
