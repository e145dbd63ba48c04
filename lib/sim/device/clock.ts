import { onAbort, sleep } from "../../system/time.ts";

/** The simulation's time: real time plus whatever a test has skipped. */
export class Clock {
  #skippedMs = 0;
  #alarms = new Set<{ at: number; ring: () => void }>();

  constructor(readonly timeScale: number) {}

  now(): number {
    return performance.now() + this.#skippedMs;
  }

  unixMs(): number {
    return Math.round(Date.now() + this.#skippedMs);
  }

  skip(ms: number): void {
    this.#skippedMs += ms;
  }

  /** Alarms ring from `tick`, so none outlives the simulator. */
  after(ms: number, ring: () => void): Disposable {
    const alarm = { at: this.now() + ms, ring };
    this.#alarms.add(alarm);
    return { [Symbol.dispose]: () => void this.#alarms.delete(alarm) };
  }

  tick(): void {
    const now = this.now();
    for (const alarm of this.#alarms) {
      if (alarm.at <= now && this.#alarms.delete(alarm)) alarm.ring();
    }
  }

  /** The outcome of `work`, or `undefined` if it takes longer than `ms`. */
  async within<T>(ms: number, work: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
    const late = Promise.withResolvers<undefined>();
    using _alarm = this.after(ms, () => late.resolve(undefined));
    using _abort = onAbort(signal, () => late.reject(signal?.reason));
    if (ms <= 0) late.resolve(undefined);
    return await Promise.race([work, late.promise]);
  }
}

/** Waits until `performance.now()` reaches `time`. */
export async function sleepUntil(time: number, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const ms = time - performance.now();
  if (ms > 0) await sleep(ms, signal);
}
