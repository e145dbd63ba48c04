import { MolkitError } from "../system/errors.ts";
import { abortable, onAbort } from "../system/time.ts";

/** Work that outlasts the call that began it, and that must end when its device is disposed of. */
export class Lifetime {
  readonly #ending = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  /** A signal that aborts with `parent`, with the device, or when it is disposed of itself. */
  scope(parent?: AbortSignal): { signal: AbortSignal } & Disposable {
    const scope = new AbortController();
    const links = [parent, this.ended].map((end) => onAbort(end, () => scope.abort(end?.reason)));
    return {
      signal: scope.signal,
      [Symbol.dispose]() {
        scope.abort();
        for (const link of links) link[Symbol.dispose]();
      },
    };
  }

  keep<T>(work: Promise<T>): Promise<T> {
    this.#running.add(work);
    const forget = () => this.#running.delete(work);
    work.then(forget, forget);
    return work;
  }

  /** Rejects if any of the work does. */
  async settled(signal?: AbortSignal): Promise<void> {
    await abortable(Promise.all(this.#running), signal);
  }

  async end(): Promise<void> {
    this.#ending.abort(new MolkitError("closed", "The device has been closed"));
    await Promise.allSettled(this.#running);
  }
}
