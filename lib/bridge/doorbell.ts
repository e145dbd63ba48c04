import { openEvents, type PlatformEvent } from "../platform/events.ts";
import type { WorkspaceClient } from "../platform/workspace_client.ts";
import { messageOf } from "../system/errors.ts";
import { backoffMs, onAbort, sleep } from "../system/time.ts";
import type { Emit } from "./events.ts";
import type { Heartbeat } from "./heartbeat.ts";
import type { Inbox } from "./inbox.ts";

export interface DoorbellOptions {
  client: WorkspaceClient;
  inbox: Inbox;
  heartbeat: Heartbeat;
  echoMs: number;
  emit: Emit;
  signal: AbortSignal;
}

/** After these the next poll gets a 401, which should not wait for the safety poll. */
const ACCESS_EVENTS = ["WORKSPACE_REMOVED", "EXTERNAL_CREDENTIALS_ROTATED"];
const STEADY_MS = 5000;

/** Keeps the event stream open and rings the inbox. Without the stream, the inbox just polls. */
export async function ringOnEvents(options: DoorbellOptions): Promise<void> {
  const { inbox, emit, signal } = options;
  let live: boolean | undefined;
  const setLive = (isLive: boolean, error?: string) => {
    if (live === isLive) return;
    inbox.setStreamLive(live = isLive);
    emit({ event: "stream", live, error });
  };
  for (let failures = 0; !signal.aborted; failures++) {
    let firstEventAt = Infinity;
    const ending = await follow(options, ({ type, data }) => {
      firstEventAt = Math.min(firstEventAt, performance.now());
      setLive(true);
      if (type === "ACTIVITY_LOGGED" && data.activity_type === "a2a_receive") inbox.announce(data);
      else if (ACCESS_EVENTS.includes(type)) inbox.sweepNow();
    }).then(() => "The platform closed it", messageOf);
    if (signal.aborted) return;
    setLive(false, ending);
    if (performance.now() - firstEventAt > STEADY_MS) failures = 0;
    await sleep(backoffMs(failures, 100, 30_000), signal).catch(() => {});
  }
}

/**
 * Reads one connection to its end. The platform sends no keep-alive, but our own heartbeat echoes,
 * so a missing echo shows a stream that is dead or held back by a proxy.
 */
async function follow(
  { client, inbox, heartbeat, echoMs, signal }: DoorbellOptions,
  onEvent: (event: PlatformEvent) => void,
): Promise<void> {
  const cut = new AbortController();
  using _ = onAbort(signal, () => cut.abort(signal.reason));
  const expectSign = () => setTimeout(() => cut.abort(new Error("It has gone silent")), echoMs);
  let watchdog: ReturnType<typeof setTimeout> | undefined = expectSign();
  const relax = () => {
    clearTimeout(watchdog);
    watchdog = undefined;
  };
  try {
    const events = await openEvents(client.connection, client.id, cut.signal);
    relax();
    const openedAt = performance.now();
    let heardAt = 0;
    heartbeat.onBeat = (sentAt) => {
      if (sentAt >= openedAt && heardAt < sentAt) watchdog ??= expectSign();
    };
    heartbeat.beatNow();
    // Nothing from before this moment will be announced.
    inbox.sweepNow();
    for await (const event of events) {
      heardAt = performance.now();
      relax();
      onEvent(event);
    }
  } finally {
    relax();
    heartbeat.onBeat = undefined;
  }
}
