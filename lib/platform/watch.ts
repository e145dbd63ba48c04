import { Alarm } from "../system/alarm.ts";
import { messageOf } from "../system/errors.ts";
import { backoffMs, sleep } from "../system/time.ts";
import type { Connection } from "./connection.ts";
import { Feed } from "./feed.ts";
import { isTransient } from "./platform_error.ts";
import type { WatchEvent } from "./types.ts";

/** A stream that lasted this long was healthy, so the next reconnection is quick again. */
const STEADY_MS = 10_000;
/** Longer than the time between a running agent's heartbeats. */
const QUIET_MS = 35_000;
/** How far one live connection may lag behind another. */
const LAG_MS = 2000;

function notice(event: string, payload: Record<string, unknown> = {}): WatchEvent {
  return { event, timestamp: new Date().toISOString(), payload };
}

/**
 * Yields events until the connection fails. The platform sends no keep-alive, so a dead connection
 * looks like a quiet one. A quiet one is therefore checked against a fresh spare: if that alone
 * hears the next event, it takes over.
 */
async function* follow(
  connection: Connection,
  workspaceId: string | undefined,
  signal: AbortSignal,
  quietMs: number,
): AsyncGenerator<WatchEvent> {
  const alarm = new Alarm();
  const open = () => new Feed(connection, () => alarm.ring()).open(workspaceId, signal);
  const within = async (ms: number, happened: () => boolean) => {
    for (const end = performance.now() + ms; !happened() && performance.now() < end;) {
      await alarm.wait(end - performance.now(), signal);
      signal.throwIfAborted();
    }
    return happened();
  };
  let main = await open();
  let spare: Feed | undefined;
  const spareHasHeard = () => Boolean(spare?.events.length);
  try {
    yield notice("STREAM_CONNECTED");
    while (!signal.aborted) {
      if (!await within(quietMs, () => main.hasNews || spareHasHeard())) {
        let unused: Feed | undefined = await open();
        if (!spareHasHeard()) [spare, unused] = [unused, spare];
        unused?.close();
      } else if (await within(LAG_MS, () => main.hasNews)) {
        spare?.close();
        spare = undefined;
        if (!main.events.length) throw main.ending;
        yield* main.events.splice(0);
      } else {
        main.close();
        [main, spare] = [spare!, undefined];
        yield notice("STREAM_LOST", { reason: "The stream had gone silent" });
        yield notice("STREAM_CONNECTED");
      }
    }
  } finally {
    main.close();
    spare?.close();
  }
}

/**
 * Follows one workspace, or all, until the signal aborts or that workspace is removed. Once it has
 * connected it reconnects as needed. The platform replays nothing, so each gap is reported.
 */
export async function* watch(
  connection: Connection,
  workspaceId: string | undefined,
  signal: AbortSignal = new AbortController().signal,
  quietMs = QUIET_MS,
): AsyncGenerator<WatchEvent> {
  let hasConnected = false;
  for (let failures = 0; !signal.aborted; failures++) {
    let liveSince: number | undefined;
    try {
      for await (const event of follow(connection, workspaceId, signal, quietMs)) {
        liveSince ??= performance.now();
        hasConnected = true;
        yield event;
        if (workspaceId && event.event === "WORKSPACE_REMOVED") return;
      }
    } catch (error) {
      if (signal.aborted) return;
      if (!hasConnected || !isTransient(error)) throw error;
      if (liveSince !== undefined) {
        if (performance.now() - liveSince > STEADY_MS) failures = 0;
        yield notice("STREAM_LOST", { reason: messageOf(error) });
      }
    }
    await sleep(backoffMs(failures, 250, 15_000), signal).catch(() => {});
  }
}
