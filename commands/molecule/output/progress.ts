import { excerpt } from "../../../lib/system/text.ts";
import type { Output } from "../../context.ts";

const FRAMES = "|/-\\";
const TICK_MS = 125;
/** Work that ends sooner shows nothing. */
const QUIET_MS = 300;
const ERASE_LINE = "\r\x1b[K";

/** A line on a terminal's stderr that says what we are waiting for. Elsewhere it is silent. */
export class Progress {
  readonly #stderr: Output;
  #label = "";
  #isShown = false;
  #isPaused = false;

  constructor(stderr: Output) {
    this.#stderr = stderr;
  }

  async during<T>(label: string, work: Promise<T>): Promise<T> {
    if (!this.#stderr.isTerminal) return await work;
    this.#label = label;
    const start = Date.now();
    const timer = setInterval(() => {
      const elapsed = Date.now() - start;
      if (elapsed < QUIET_MS || this.#isPaused) return;
      const frame = FRAMES[Math.floor(elapsed / TICK_MS) % FRAMES.length];
      const line = `${frame} ${excerpt(this.#label, 60)} (${Math.floor(elapsed / 1000)} s)`;
      // With wrapping off, a narrow window cannot leave a trail of lines.
      this.#stderr.write(`${ERASE_LINE}\x1b[?7l${line}\x1b[?7h`);
      this.#isShown = true;
    }, TICK_MS);
    try {
      return await work;
    } finally {
      clearInterval(timer);
      this.erase();
    }
  }

  /** Leaves the terminal to a question. */
  async paused<T>(ask: () => Promise<T>): Promise<T> {
    this.erase();
    this.#isPaused = true;
    return await ask().finally(() => this.#isPaused = false);
  }

  relabel(label: string): void {
    this.#label = label;
  }

  erase(): void {
    if (this.#isShown) this.#stderr.write(ERASE_LINE);
    this.#isShown = false;
  }
}
