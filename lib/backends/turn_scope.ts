import { MolkitError } from "../system/errors.ts";
import { deadline, formatDuration, MAX_TIMER_MS, onAbort } from "../system/time.ts";

/** The most that an agent may answer: half of what the platform takes in one message. */
export const MAX_REPLY_BYTES = 8 * 2 ** 20;

/** The limit that the `timeout` option sets. `agent` is the subject of the error's sentence. */
export function turnDeadline(
  agent: string,
  timeoutMs: number,
  signal: AbortSignal,
): { signal: AbortSignal } & Disposable {
  const late = () =>
    new MolkitError("timeout", `${agent} did not finish in ${formatDuration(timeoutMs)}`, {
      hint: "Allow more time with --backend-opt timeout=…",
    });
  return deadline(timeoutMs, late, signal);
}

/** Bounds a backend's turns in time, and ends those in flight when it is disposed of. */
export class TurnScope implements AsyncDisposable {
  readonly #agent: string;
  readonly #timeoutMs: number;
  readonly #running = new Map<AbortController, Promise<unknown>>();
  #closed = false;

  /** `agent` is what errors call the agent, as the subject of a sentence. */
  constructor(agent: string, timeoutMs: number = MAX_TIMER_MS) {
    this.#agent = agent;
    this.#timeoutMs = timeoutMs;
  }

  /** Runs `work` under a signal that follows the caller's, the timeout and our disposal. */
  async run<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.#closed) throw this.#stopped();
    const controller = new AbortController();
    using _following = onAbort(signal, () => controller.abort(signal.reason));
    using limit = turnDeadline(this.#agent, this.#timeoutMs, controller.signal);
    const result = work(limit.signal);
    this.#running.set(controller, result);
    try {
      return await result;
    } finally {
      this.#running.delete(controller);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closed = true;
    for (const controller of this.#running.keys()) controller.abort(this.#stopped());
    await Promise.allSettled(this.#running.values());
  }

  #stopped(): MolkitError {
    return new MolkitError("cancelled", `${this.#agent} was shut down`);
  }
}
