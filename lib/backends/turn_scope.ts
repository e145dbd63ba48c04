import { MolkitError } from "../system/errors.ts";
import { deadline, formatDuration, onAbort } from "../system/time.ts";

/** The most that an agent may answer: half of what the platform takes in one message. */
export const MAX_REPLY_BYTES = 8 * 2 ** 20;

/** Bounds a backend's turns in time, and ends those in flight when it is disposed of. */
export class TurnScope implements AsyncDisposable {
  readonly #agent: string;
  readonly #timeoutMs: number;
  readonly #running = new Map<AbortController, Promise<unknown>>();
  #closed = false;

  /** `agent` is what errors call the agent, as the subject of a sentence. */
  constructor(agent: string, timeoutMs: number) {
    this.#agent = agent;
    this.#timeoutMs = timeoutMs;
  }

  /** Runs `work` under a signal that follows the caller's, the timeout and our disposal. */
  async run<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.#closed) throw this.#stopped();
    const controller = new AbortController();
    using _following = onAbort(signal, () => controller.abort(signal.reason));
    using limit = deadline(this.#timeoutMs, () => this.#late(), controller.signal);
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

  #late(): MolkitError {
    const message = `${this.#agent} did not finish in ${formatDuration(this.#timeoutMs)}`;
    return new MolkitError("timeout", message, { hint: "Raise it with --backend-opt timeout=…" });
  }
}
