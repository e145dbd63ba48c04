import { hasCode, toMolkitError } from "../../system/errors.ts";
import { backoffMs, sleep } from "../../system/time.ts";
import type { EventsArguments } from "../arguments.ts";
import type { StreamOptions } from "../device.ts";
import { isPassing, isRecord } from "../faults.ts";
import { Note } from "../lock_files.ts";
import type { DeviceEvent, DeviceReply } from "../results.ts";
import { type RelayAccess, relayRequest } from "./relay_http.ts";

const POLL_S = 25;
/** Asking from beyond the newest event gives the newest id. */
const FAR_FUTURE = 999_999_999;
/** An empty answer that comes sooner than this was not held, and must not start a busy loop. */
const SHORTEST_POLL_MS = 250;

type OnLink = StreamOptions["onLink"];

function numberOf(id: unknown): number | undefined {
  const digits = /^e(\d+)$/.exec(String(id))?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function eventsIn({ events }: DeviceReply): DeviceEvent[] {
  return Array.isArray(events) ? events.filter(isRecord) as DeviceEvent[] : [];
}

/**
 * The relay's events, each once. The relay's own cursor cannot give that, since any reply may carry
 * events and mark them read, even a reply that is lost. So our place is kept in a note.
 */
export class Inbox implements Disposable {
  private constructor(
    private readonly access: RelayAccess,
    private readonly path: string,
    private readonly note: Note<{ cursor: number }>,
  ) {}

  static async open(access: RelayAccess, deviceId: string, directory?: string): Promise<Inbox> {
    // Each token has a place of its own.
    const owner = new TextEncoder().encode(`${access.base} ${access.token}`);
    const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", owner), 0, 6).toHex();
    const note = new Note<{ cursor: number }>(directory, `${deviceId}-${hash}`);
    return new Inbox(access, `/v1/devices/${deviceId}/events`, note);
  }

  /** Keeps the events attached to another request's reply unread, by starting before them. */
  noticeAttached(reply: DeviceReply): void {
    const first = eventsIn(reply).map(({ id }) => numberOf(id)).find((n) => n !== undefined);
    try {
      if (first !== undefined) this.#startAt(first - 1);
    } catch { /* The command has run and must not look failed. Reading events reports this. */ }
  }

  /** Takes the relay's cursor for a token that has read nothing yet. */
  async mark(signal?: AbortSignal): Promise<void> {
    const reply = await relayRequest(this.access, `${this.path}?wait_s=0`, { signal });
    this.noticeAttached(reply);
    this.#startAt(numberOf(reply.next));
  }

  /** An event counts as read unless its consumer answers it with the generator's `throw`. */
  async *read(
    { from, n: wanted }: Required<EventsArguments>,
    signal: AbortSignal,
    onLink: OnLink,
  ): AsyncGenerator<DeviceEvent> {
    const remember = (cursor?: number) => from === "unread" && this.note.update({ cursor });
    let cursor = from === "now" ? FAR_FUTURE : this.note.read().cursor;
    // The first poll is not held: it settles our place before there is anything to lose.
    for (let waitS = 0;; waitS = POLL_S) {
      const began = Date.now();
      const reply = await this.#poll(cursor, waitS, signal, onLink);
      const events = eventsIn(reply);
      for (const event of events) {
        const number = numberOf(event.id);
        if (number !== undefined && cursor !== undefined && number <= cursor) continue;
        signal.throwIfAborted();
        const before = cursor ?? (number && number - 1);
        cursor = number ?? cursor;
        try {
          yield event;
        } catch (error) {
          cursor = before;
          throw error;
        } finally {
          remember(cursor);
        }
        if (--wanted === 0) return;
      }
      // It moves back only when the relay has started numbering again.
      const next = numberOf(reply.next) ?? cursor;
      if (next !== cursor) remember(cursor = next);
      if (waitS && !events.length && Date.now() - began < SHORTEST_POLL_MS) {
        await sleep(SHORTEST_POLL_MS, signal);
      }
    }
  }

  [Symbol.dispose](): void {
    this.note[Symbol.dispose]();
  }

  #startAt(cursor: number | undefined): void {
    if (this.note.read().cursor === undefined) this.note.update({ cursor });
  }

  async #poll(
    cursor: number | undefined,
    waitS: number,
    signal: AbortSignal,
    onLink: OnLink,
  ): Promise<DeviceReply> {
    const since = cursor === undefined ? "" : `&since=e${cursor}`;
    for (let failures = 0;; failures++) {
      // A poll that is not held needs none of the slots that abandoned polls may still have.
      const hold = failures ? 0 : waitS;
      try {
        const path = `${this.path}?wait_s=${hold}${since}`;
        const reply = await relayRequest(this.access, path, { holdMs: hold * 1000, signal });
        if (failures || !waitS) onLink?.();
        return reply;
      } catch (error) {
        if (signal.aborted || !isPassing(error)) throw error;
        onLink?.(toMolkitError(error));
        const askedMs = hasCode(error, "rate_limited") && Number(error.details?.retry_after_ms);
        await sleep(askedMs || backoffMs(failures, 1000, 30_000), signal);
      }
    }
  }
}
