import { clamp, type Creatures, type Fields, isObject } from "./creature.ts";
import { fromByteString, Reader } from "./reader.ts";
import type { SimScreen } from "./types.ts";

/** This firmware has no moods. Clients paint them, and these are the colours that they use. */
const MOOD_OF_COLOUR: Record<string, string> = {
  "#d49070": "idle",
  "#60b8ff": "listening",
  "#b090ef": "thinking",
  "#70d8a0": "speaking",
  "#ffce60": "happy",
  "#8090c0": "sleepy",
  "#ffe090": "surprised",
};

/** The keys are known from the firmware's clients. The starting values are our own. */
function initialStates(): Record<string, Fields> {
  return {
    claude: {
      ...{ pulse_amp: 0.05, pulse_period_s: 2.5, scale: 0.8, dynamics: true },
      ...{ body_color: "#d97757", bg_color: "#000000", eye_color: "#000000" },
    },
    eye: {
      ...{ x: 0, y: 0, pupil_size: 0.4, blink: 0, autoblink: true, dynamics: true },
      iris: {
        inner_color: "#70b0a0",
        outer_color: "#205060",
        spoke_count: 24,
        spoke_amp: 0.2,
        radius: 0.5,
      },
      sclera: { color: "#f0f0f0" },
      limbal: { color: "#101820" },
      pupil: { color: "#000000" },
      highlight: { color: "#ffffff" },
      eyelid: { color: "#000000" },
    },
    reader: { wpm: 300, start_wpm: 150, end_wpm: 200, ramp_up: 10, ramp_down: 5, playing: false },
    glyph: { ok: true, has_frame: false, cols: 0, rows: 0, max_dim: 64 },
    ui: { ok: true, creature: "ui", nodes: 0, suppressed: false },
    world: { scene: "meadow", animate: true, anim_time: 0 },
  };
}

/** The six creatures of the first firmware, each with its own state. */
export class Legacy implements Creatures {
  current = "claude";
  #states = initialStates();
  readonly available = Object.keys(this.#states);
  #reader = new Reader(16_384, Infinity);
  #restart = false;
  #sceneStartedAt: number;

  constructor(readonly now: () => number) {
    this.#sceneStartedAt = now();
  }

  select(name: string): void {
    this.current = name;
  }

  state(): Fields {
    this.#states.world!.anim_time = (this.now() - this.#sceneStartedAt) / 1000;
    return this.#states[this.current]!;
  }

  patch(patch: Fields): boolean {
    const state = this.state();
    if (this.current === "ui") return false;
    if (this.current === "glyph") {
      if (!("glyphs" in patch || "colors" in patch)) return false;
      state.has_frame = true;
      return true;
    }
    if (this.current === "world" && "scene" in patch) this.#sceneStartedAt = this.now();
    if (this.current === "reader" && patch.restart === true) this.#restart = true;
    merge(state, patch);
    return true;
  }

  loadText(text: string): boolean {
    if (this.current !== "reader") return false;
    this.#reader.load(text);
    this.#restart = true;
    return true;
  }

  draw(now: number): SimScreen {
    const reader = this.#reader;
    const { claude, eye, reader: pace } = this.#states;
    const reading = this.current === "reader";
    reader.wpm = clamp(Number(pace!.wpm), 100, 800);
    if (this.#restart) reader.restart(now);
    this.#restart = false;
    if (reading && pace!.playing) reader.read(now);
    const colour =
      { claude: claude!.body_color, eye: (eye!.iris as Fields).inner_color }[this.current];
    return {
      creature: this.current,
      state: reading ? "text" : "creature",
      mood: MOOD_OF_COLOUR[String(colour)] ?? "",
      text: fromByteString(reader.text),
      word: reading ? reader.drawn : "",
      wordIndex: reader.index,
      wordCount: reader.count,
      wpm: reader.wpm,
      act: "",
    };
  }
}

function merge(state: Fields, patch: Fields): void {
  for (const [key, old] of Object.entries(state)) {
    const value = patch[key];
    if (isObject(old)) merge(old, isObject(value) ? value : {});
    else if (typeof value === typeof old) state[key] = value;
  }
}
