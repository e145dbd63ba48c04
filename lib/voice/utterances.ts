/** Waits for what the person says next, on either transport. */

import type { Conversation, Device } from "../device/device.ts";
import { isRecord } from "../device/faults.ts";
import { Mailbox } from "../device/mailbox.ts";
import type { DeviceEvent } from "../device/results.ts";
import { MolkitError, toMolkitError } from "../system/errors.ts";
import { backoffMs, sleep } from "../system/time.ts";
import type { VoiceEvent } from "./events.ts";

export interface Utterance {
  text: string;
  /** When listening ended and when the transcript was ready, by `performance.now()`. */
  endedAt: number;
  transcribedAt: number;
  speechMs?: number;
  /** Someone spoke, but it cannot be answered for this reason. */
  error?: MolkitError;
  /** The relay's name for the turn. */
  turnId?: string;
  /** The relay has begun to say something of its own. */
  isCovered?: boolean;
}

export interface ListeningOptions {
  signal: AbortSignal;
  endSilenceMs?: number;
  report(event: VoiceEvent): void;
}

/** Whoever said something this long ago has stopped waiting for an answer. */
const STALE_MS = 120_000;
const MAX_WAITING_UTTERANCES = 32;
const REMEMBERED_TURNS = 1000;
/** Waiting cures none of these. */
const LASTING_FAULTS = ["usage", "unsupported", "permission", "closed", "internal"];

/** Transcribers describe noise in brackets, as in `[BLANK_AUDIO]` or `(door slams)`. */
export function hasWords(transcript: string): boolean {
  return /[\p{L}\p{N}]/u.test(transcript.replace(/\[[^[\]]*\]|\([^()]*\)|\*[^*]*\*/g, ""));
}

/** Reports each change between a device that answers and one that does not. */
class Contact {
  #state: "starting" | "ready" | "lost" = "starting";

  constructor(private readonly report: ListeningOptions["report"]) {}

  made(): void {
    if (this.#state !== "ready") this.report({ event: "ready" });
    this.#state = "ready";
  }

  /** Throws what is not worth waiting out. A device that was never there is a wrong address. */
  lost(error: MolkitError): void {
    if (this.#state === "starting" || LASTING_FAULTS.includes(error.code)) throw error;
    if (this.#state === "ready") this.report({ event: "lost", error });
    this.#state = "lost";
  }
}

/** The microphone is open only while the consumer waits, so the device never hears itself. */
export async function* directUtterances(
  conversation: Conversation,
  { signal, endSilenceMs, report }: ListeningOptions,
): AsyncGenerator<Utterance> {
  const contact = new Contact(report);
  for (let failures = 0;;) {
    let endedAt: number | undefined;
    let heard;
    try {
      const { text = "", duration_ms } = await conversation.listen({
        signal,
        endSilenceMs,
        noSpeechMs: Infinity,
        onSpeechEnd: () => endedAt = performance.now(),
        onListening() {
          contact.made();
          failures = 0;
        },
      });
      if (hasWords(text)) heard = { text: text.replace(/\s+/g, " "), speechMs: duration_ms };
    } catch (thrown) {
      signal.throwIfAborted();
      const error = toMolkitError(thrown);
      if (endedAt !== undefined) heard = { text: "", error };
      else {
        contact.lost(error);
        await sleep(backoffMs(failures++, 100, 3000), signal);
      }
    }
    const transcribedAt = performance.now();
    if (heard) yield { ...heard, endedAt: endedAt ?? transcribedAt, transcribedAt };
  }
}

/** The inbox is read during a turn too, so an utterance's age never includes our own delay. */
export async function* relayUtterances(
  device: Device,
  { signal, report }: ListeningOptions,
): AsyncGenerator<Utterance> {
  const waiting = new Mailbox<Utterance>(MAX_WAITING_UTTERANCES);
  const seen = new Set<string>();
  const contact = new Contact(report);
  const onLink = (error?: MolkitError) => error ? contact.lost(error) : contact.made();
  const read = async () => {
    for await (const event of device.events({ from: "now" }, { signal, onLink })) {
      const utterance = utteranceOf(event);
      if (!utterance || seen.has(utterance.turnId!)) continue;
      seen.add(utterance.turnId!);
      if (seen.size > REMEMBERED_TURNS) seen.delete(seen.values().next().value!);
      waiting.push(utterance);
    }
  };
  read().catch((error) => waiting.fail(error));
  while (true) yield await waiting.take(signal);
}

function utteranceOf({ type, ts, data }: DeviceEvent): Utterance | undefined {
  if (type !== "utterance" || !data || data.claimed) return undefined;
  const { text, turn_id: turnId, ms } = data;
  if (typeof text !== "string" || typeof turnId !== "string") return undefined;
  const stage = (name: string) =>
    isRecord(ms) && typeof ms[name] === "number" ? ms[name] : undefined;
  let error;
  if (text === "[stt unavailable]") {
    error = new MolkitError("no_transcriber", "The relay could not transcribe that", {
      hint: "Its owner must set up a speech backend",
    });
  } else if (!hasWords(text)) return undefined;
  else if (ts !== undefined && Date.now() - ts > STALE_MS) {
    error = new MolkitError("stale", "It was said more than two minutes ago", {
      hint: "If it was not, check this computer's clock",
    });
  }
  const transcribedAt = performance.now();
  const endedAt = transcribedAt - (stage("stt") ?? 0);
  const isCovered = Boolean(data.opener);
  return { text, turnId, error, endedAt, transcribedAt, speechMs: stage("speech"), isCovered };
}
