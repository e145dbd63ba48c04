/** Silero and Moonshine, which share one thread. */

import { hasCode } from "../../system/errors.ts";
import { abortable, type CallOptions } from "../../system/time.ts";
import { SAMPLE_RATE } from "../audio.ts";
import { EndOfSpeech } from "../end_of_speech.ts";
import type { Stt, TranscriptionOptions } from "../engines.ts";
import { speechIn, type VoiceDetector, type VoiceStream } from "../voice_activity.ts";
import { decodeWav } from "../wav.ts";
import { DETECTOR, type Model } from "./catalog.ts";
import { ModelWorker } from "./model_worker.ts";
import type { Memory } from "./silero.ts";
import type { ModelStore } from "./store.ts";

/** A bound that stops the model from repeating itself. Other scripts take more tokens than English. */
const TOKENS_PER_SECOND = { english: 6.5, other: 13 };
/** A little over the longest utterance, and about the most that Moonshine was trained on. */
const LONGEST_SAMPLES = 32 * SAMPLE_RATE;

export class Hearing implements Stt, Disposable {
  readonly detector: VoiceDetector = {
    open: ({ signal }) => this.#openDetector(signal),
    prepare: ({ signal }) => abortable(this.#detectorFetch ??= this.#fetchDetector(), signal),
  };
  readonly #worker: ModelWorker;
  #detectorFetch: Promise<unknown> | undefined;

  constructor(private readonly model: Model, private readonly store: ModelStore) {
    this.#worker = new ModelWorker(store);
  }

  get needsDownload(): boolean {
    return !this.store.has(this.model);
  }

  /** Returns once the files are there and sound. Loading goes on meanwhile. */
  async prepare({ signal }: CallOptions): Promise<void> {
    const isFirstUse = this.needsDownload;
    await abortable(this.#worker.load("recogniser", this.model).read, signal);
    if (isFirstUse) await this.detector.prepare!({ signal });
  }

  async warmUp({ signal }: CallOptions): Promise<void> {
    const { ready } = this.#worker.load("recogniser", this.model);
    // The first run takes several times as long as later ones, and nobody is waiting for this one.
    const samples = Int16Array.from({ length: SAMPLE_RATE }, (_, at) => 3000 * Math.sin(at / 9));
    ready.then(() => this.#worker.run("recogniser", { samples, tokensPerSecond: 0 }))
      .catch(() => {});
    // A pinned model is known to load, so the person may begin: their sound waits for it.
    if (!this.model.files.every(({ sha256 }) => sha256)) await abortable(ready, signal);
  }

  /** Never downloads: without Silero on disk there is no stream. Sound may come while it loads. */
  async #openDetector(signal?: AbortSignal): Promise<VoiceStream | undefined> {
    if (!this.store.has(DETECTOR)) return undefined;
    const { read, ready } = this.#worker.load("detector", DETECTOR);
    await abortable(read, signal);
    let memory: Memory | undefined;
    return async (frames) => {
      await ready;
      const result = await this.#worker.run("detector", { frames, memory });
      memory = result.memory;
      return result.chances;
    };
  }

  /** Moonshine invents words for noise, so it is given only what has been judged to be speech. */
  async transcribe(
    wav: Uint8Array,
    { signal, isSpeech }: TranscriptionOptions,
  ): Promise<string> {
    await this.prepare({ signal });
    await abortable(this.#worker.load("recogniser", this.model).ready, signal);
    const recording = decodeWav(wav);
    const speech = isSpeech ? recording : await this.#speechIn(recording, signal);
    const tokensPerSecond = TOKENS_PER_SECOND[this.model.language === "en" ? "english" : "other"];
    const size = Math.ceil(speech.length / Math.ceil(speech.length / LONGEST_SAMPLES));
    const texts = [];
    for (let at = 0; at < speech.length; at += size) {
      const samples = speech.slice(at, at + size);
      texts.push(await this.#worker.run("recogniser", { samples, tokensPerSecond }, signal));
    }
    return texts.join(" ");
  }

  [Symbol.dispose](): void {
    this.#worker[Symbol.dispose]();
  }

  async #speechIn(samples: Int16Array, signal?: AbortSignal): Promise<Int16Array> {
    const stream = await this.#openDetector(signal);
    if (stream) return speechIn(samples, await abortable(stream(samples), signal));
    const finder = new EndOfSpeech({ noSpeechMs: Infinity });
    finder.push(samples);
    return finder.isSpeaking ? samples : new Int16Array();
  }

  /** A conversation is still possible without Silero, so failing to get it is only reported. */
  async #fetchDetector(): Promise<void> {
    try {
      await this.#worker.load("detector", DETECTOR).read;
    } catch (error) {
      if (!hasCode(error, "model_unavailable")) {
        this.#detectorFetch = undefined;
        throw error;
      }
      const instead = "Speech is told by its loudness, which needs a quiet room";
      this.store.report({ event: "replaced", name: DETECTOR.name, error, instead });
    }
  }
}
