import { abortable } from "../system/time.ts";

/** Runs work one piece at a time, in the order of arrival. */
export class Queue {
  #tail: Promise<unknown> = Promise.resolve();
  #length = 0;

  /** How many are running or waiting. */
  get length(): number {
    return this.#length;
  }

  /** The signal ends the wait for a turn. Work that has started must watch it itself. */
  async run<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const earlier = this.#tail;
    const done = Promise.withResolvers<void>();
    this.#tail = earlier.then(() => done.promise);
    this.#length++;
    try {
      await abortable(earlier, signal);
      signal?.throwIfAborted();
      return await work();
    } finally {
      this.#length--;
      done.resolve();
    }
  }

  async drained(): Promise<void> {
    while (this.#length) await this.#tail;
  }
}
