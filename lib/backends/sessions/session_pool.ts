import { abortable, MAX_TIMER_MS } from "../../system/time.ts";
import type { AgentSession } from "./session.ts";

/** A conversation, or a symbol for a session that belongs to nobody yet. */
export type SeatKey = string | symbol;

/** Keeps at most `max` sessions alive, and ends those that have been idle longest or too long. */
export class SessionPool implements AsyncDisposable {
  readonly #max: number;
  readonly #idleMs: number;
  readonly #busy = new Set<SeatKey>();
  /** In the order in which they fell idle. */
  readonly #idle = new Map<SeatKey, { session: AgentSession; timer?: NodeJS.Timeout }>();
  readonly #closing = new Set<Promise<void>>();
  #vacancy = Promise.withResolvers<void>();

  constructor(max: number, idleMs: number) {
    this.#max = max;
    this.#idleMs = idleMs;
  }

  /** Waits until `key` may work. A busy session is never evicted, so the cap makes others wait. */
  async seat(key: SeatKey, signal: AbortSignal): Promise<Disposable> {
    while (this.#busy.size >= this.#max || this.#busy.has(key)) {
      await abortable(this.#vacancy.promise, signal);
    }
    this.#busy.add(key);
    return {
      [Symbol.dispose]: () => {
        this.#busy.delete(key);
        this.#vacancy.resolve();
        this.#vacancy = Promise.withResolvers();
      },
    };
  }

  /** Takes out the session that is idle under `key`, if it is still alive. */
  take(key: SeatKey): AgentSession | undefined {
    const session = this.#remove(key);
    if (session?.alive) return session;
    if (session) this.close(session);
  }

  put(key: SeatKey, session: AgentSession): void {
    if (!session.alive) return this.close(session);
    // Idleness is no reason to lose a conversation that cannot be resumed.
    const timer = session.id === undefined
      ? undefined
      : setTimeout(() => this.#evict(key), Math.min(this.#idleMs, MAX_TIMER_MS));
    this.#idle.set(key, { session, timer });
  }

  close(session: AgentSession): void {
    const closing = Promise.resolve(session[Symbol.asyncDispose]())
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }

  /** Call it while seated, before starting a session. An old one has also saved its transcript. */
  async makeRoom(): Promise<void> {
    for (const key of this.#idle.keys()) {
      if (this.#idle.size + this.#busy.size <= this.#max) break;
      this.#evict(key);
    }
    await Promise.all(this.#closing);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const key of this.#idle.keys()) this.#evict(key);
    await Promise.all(this.#closing);
  }

  #evict(key: SeatKey): void {
    this.close(this.#remove(key)!);
  }

  #remove(key: SeatKey): AgentSession | undefined {
    const { session, timer } = this.#idle.get(key) ?? {};
    clearTimeout(timer);
    this.#idle.delete(key);
    return session;
  }
}
