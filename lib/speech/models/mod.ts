/** The built-in engines, which need no program of the user's. */

import type { Environment } from "../../system/environment.ts";
import { hasCode, MolkitError } from "../../system/errors.ts";
import { installedTts, type Stt, type SynthesisOptions, type Tts } from "../engines.ts";
import type { VoiceDetector } from "../voice_activity.ts";
import {
  DEFAULT_RECOGNISER,
  DEFAULT_VOICE,
  isVoiceName,
  recogniserNamed,
  voiceNamed,
} from "./catalog.ts";
import { Hearing } from "./hearing.ts";
import { type ModelEvent, ModelStore } from "./store.ts";
import { PiperVoice } from "./voice.ts";

export type { ModelEvent };

const ABSENT = ["no_speech_engine", "model_unavailable", "no_home"] as const;

/** Which models to use. The defaults are English. */
export interface BuiltInSpeechOptions {
  /** A Piper voice, such as `en_GB-cori-high`. Default: `MOLTY_VOICE`, then `en_US-ljspeech-medium`. */
  voice?: string;
  /** A Moonshine model. Default: `MOLTY_STT_MODEL`, then `moonshine-tiny`. */
  sttModel?: string;
  /** Unless a voice is named, speak with an installed program, which starts sooner than a model. */
  preferInstalled?: boolean;
  /** Hears of downloads, and of a model that cannot be had. */
  onModel?: (event: ModelEvent) => void;
}

/** Engines to spread into the options of `openDevice`. Disposing of them unloads the models. */
export interface BuiltInSpeech extends Disposable {
  /** Piper, or an installed program. */
  tts: Tts;
  /** Moonshine. */
  stt: Stt;
  /** Silero. */
  detector: VoiceDetector;
}

/**
 * Local speech models. Each is fetched when it is first needed, into `MOLTY_MODELS` or the user's
 * cache, and then stays loaded on a thread of its own. `env` also supplies `HF_ENDPOINT`.
 */
export function builtInSpeech(env: Environment, options: BuiltInSpeechOptions = {}): BuiltInSpeech {
  const store = new ModelStore(env, options.onModel);
  const recogniser = recogniserNamed(options.sttModel || env.MOLTY_STT_MODEL || DEFAULT_RECOGNISER);
  const hearing = new Hearing(recogniser, store);
  const tts = new Voices(store, env, options);
  return {
    tts,
    stt: hearing,
    detector: hearing.detector,
    [Symbol.dispose]() {
      hearing[Symbol.dispose]();
      tts[Symbol.dispose]();
    },
  };
}

/** Speaks with the voice that is named. With none, Piper and an installed program back each other up. */
class Voices implements Tts, Disposable {
  /** flite too: a long first sentence takes it longer than a new process needs to reach the device. */
  readonly isSlow = true;
  readonly #named: string | undefined;
  readonly #loaded = new Map<string, PiperVoice>();
  readonly #installed: Tts;
  #usesInstalled: boolean;

  constructor(
    private readonly store: ModelStore,
    private readonly env: Environment,
    { voice, preferInstalled = false }: BuiltInSpeechOptions,
  ) {
    this.#named = voice || env.MOLTY_VOICE || undefined;
    this.#installed = installedTts(env);
    this.#usesInstalled = preferInstalled;
  }

  prepare(options: SynthesisOptions): Promise<unknown> {
    return this.#with(options, async (tts) => await tts.prepare?.(options));
  }

  synthesize(text: string, options: SynthesisOptions): Promise<Uint8Array> {
    return this.#with(options, (tts) => tts.synthesize(text, options));
  }

  [Symbol.dispose](): void {
    for (const voice of this.#loaded.values()) voice[Symbol.dispose]();
  }

  async #with<T>({ voice }: SynthesisOptions, use: (tts: Tts) => Promise<T>): Promise<T> {
    // A call may name a relay's voice, which means nothing here.
    const name = voice && isVoiceName(voice) ? voice : this.#named;
    if (name) return await use(this.#piper(name));
    const usesInstalled = this.#usesInstalled;
    const attempt = (installed: boolean) =>
      use(installed ? this.#installed : this.#piper(DEFAULT_VOICE));
    try {
      return await attempt(usesInstalled);
    } catch (first) {
      if (!hasCode(first, ...ABSENT)) throw first;
      const result = await attempt(!usesInstalled).catch((second) => {
        if (!hasCode(second, ...ABSENT)) throw second;
        const [program, model] = usesInstalled ? [first, second] : [second, first];
        const hint = [program.hint, model.message, model.hint].filter(Boolean).join("\n");
        throw new MolkitError("no_speech_engine", program.message, { hint, cause: model });
      });
      this.#usesInstalled = !usesInstalled;
      const instead = "An installed speech program speaks instead";
      if (!usesInstalled) {
        this.store.report({ event: "replaced", name: DEFAULT_VOICE, error: first, instead });
      }
      return result;
    }
  }

  #piper(name: string): PiperVoice {
    const voice = this.#loaded.get(name) ?? new PiperVoice(voiceNamed(name), this.store, this.env);
    this.#loaded.set(name, voice);
    return voice;
  }
}
