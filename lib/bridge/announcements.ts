import { type ActivityRow, messageIdOf } from "../platform/messages.ts";
import { isMessage } from "./inbound.ts";

const REMEMBERED = 4096;
/** The platform drops events for a reader that is 64 behind, and sends up to three a message. */
const BURST = 16;

/** An `ACTIVITY_LOGGED` event has these fields of its row, though not the row's id. */
type Logged = Pick<ActivityRow, "method" | "source_id" | "request_body">;

function keyOf({ source_id, request_body }: Logged): string {
  return `${source_id ?? ""}/${messageIdOf(request_body)?.slice(0, 200) ?? crypto.randomUUID()}`;
}

/**
 * The messages that the event stream has announced and no poll has brought yet, in the order in
 * which they became visible. They show whether a poll from the newest row has missed a late one.
 */
export class Announcements {
  readonly #awaited = new Set<string>();
  readonly #known = new Set<string>();

  get size(): number {
    return this.#awaited.size;
  }

  /** True when so many came at once that others may have been dropped. */
  get isBurst(): boolean {
    return this.#awaited.size > BURST;
  }

  /** False if this needs no poll: each message is announced twice, at times after we read it. */
  announce(logged: Logged): boolean {
    if (!isMessage(logged)) return false;
    const key = keyOf(logged);
    if (this.#known.has(key)) return false;
    this.#remember(key);
    if (this.#awaited.size < REMEMBERED) this.#awaited.add(key);
    return true;
  }

  /** True if the messages among `rows` are just the earliest awaited ones, `atLeast` of them. */
  match(rows: ActivityRow[], atLeast: number): boolean {
    const keys = new Set(rows.filter(isMessage).map(keyOf));
    const earliest = [...this.#awaited].slice(0, keys.size);
    return keys.size >= atLeast && earliest.length === keys.size &&
      earliest.every((key) => keys.has(key));
  }

  arrived(row: ActivityRow): void {
    const key = keyOf(row);
    this.#awaited.delete(key);
    this.#remember(key);
  }

  clear(): void {
    this.#awaited.clear();
  }

  #remember(key: string): void {
    // Forgetting costs one spare poll at most.
    if (this.#known.size >= REMEMBERED) this.#known.clear();
    this.#known.add(key);
  }
}
