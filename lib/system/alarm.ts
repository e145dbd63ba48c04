import { MAX_TIMER_MS, onAbort } from "./time.ts";

/** A sleep for one loop that others can cut short. A ring while it is awake is kept for later. */
export class Alarm {
  #rung = false;
  #wake: (() => void) | undefined;

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  /** Returns after `ms`, on a ring, or when the signal aborts. */
  async wait(ms: number, signal: AbortSignal): Promise<void> {
    if (!this.#rung) {
      const { promise, resolve } = Promise.withResolvers<void>();
      this.#wake = resolve;
      const timer = setTimeout(resolve, Math.min(Math.max(ms, 0), MAX_TIMER_MS));
      using _ = onAbort(signal, resolve);
      await promise;
      clearTimeout(timer);
    }
    this.#rung = false;
  }
}
