import { sleep } from "../system/time.ts";

/** False for a 429 that the platform passes on from a push agent, which says nothing of our budget. */
export function isOverBudget({ status, headers }: { status: number; headers: Headers }): boolean {
  return status === 429 && headers.get("x-ratelimit-limit") !== "unlimited" &&
    !Number(headers.get("x-ratelimit-remaining"));
}

/** Follows the platform's fixed-window budget, so that requests wait instead of being refused. */
export class RateLimit {
  #limit = Infinity;
  #remaining = Infinity;
  #resetAt = 0;
  #inFlight = 0;
  #announcedReset = 0;
  readonly #onWait: ((ms: number) => void) | undefined;

  /** `onWait` hears once of each window that has to be sat out. */
  constructor(onWait?: (ms: number) => void) {
    this.#onWait = onWait;
  }

  /** True when most of this window is spent, so that optional requests should thin out. */
  get scarce(): boolean {
    return performance.now() < this.#resetAt && this.#remaining < this.#limit / 2;
  }

  /** Waits for room in the budget. The last few requests of a window are kept for `urgent` ones. */
  async enter(urgent: boolean, signal?: AbortSignal): Promise<void> {
    for (;;) {
      const wait = this.#resetAt - performance.now();
      if (wait <= 0) this.#remaining = this.#limit;
      const reserve = urgent ? 0 : Math.min(5, Math.floor(this.#limit / 20));
      if (this.#remaining - this.#inFlight > reserve) break;
      if (wait > 0 && this.#resetAt > this.#announcedReset + 2000) {
        this.#announcedReset = this.#resetAt;
        this.#onWait?.(wait);
      }
      // Look again soon: answers to the requests in flight may show more room.
      await sleep(this.#inFlight ? Math.min(Math.max(wait, 20), 250) : wait, signal);
    }
    this.#inFlight++;
  }

  /** Ends a request, and learns from its answer if there was one. */
  leave(reply?: { status: number; headers: Headers }): void {
    this.#inFlight--;
    if (!reply) return;
    const number = (name: string) => Number.parseInt(reply.headers.get(name) ?? "");
    const refused = isOverBudget(reply);
    const remaining = refused ? 0 : number("x-ratelimit-remaining");
    if (Number.isNaN(remaining)) return;
    const seconds = refused && number("retry-after") || number("x-ratelimit-reset") || 0;
    this.#limit = number("x-ratelimit-limit") || this.#limit;
    this.#remaining = remaining;
    // The server rounds its seconds down.
    this.#resetAt = performance.now() + (Math.min(seconds, 300) + 1) * 1000;
  }
}
