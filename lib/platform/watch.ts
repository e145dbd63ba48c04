import { messageOf, MolkitError } from "../system/errors.ts";
import { backoffMs, onAbort, sleep } from "../system/time.ts";
import type { Connection } from "./connection.ts";
import { openEvents } from "./events.ts";
import { at, stringAt } from "./messages.ts";
import { isTransient } from "./platform_error.ts";
import type { WatchEvent } from "./types.ts";

/** A stream that lasted this long was healthy, so the next reconnection is quick again. */
const STEADY_MS = 10_000;

function notice(event: string, payload: Record<string, unknown> = {}): WatchEvent {
  return { event, timestamp: new Date().toISOString(), payload };
}

async function* oneWorkspace(connection: Connection, workspace_id: string, signal: AbortSignal) {
  const events = await openEvents(connection, workspace_id, signal);
  yield notice("STREAM_CONNECTED");
  for await (const { type: event, timestamp, data: payload } of events) {
    const time = new Date(timestamp).toJSON() ?? new Date().toISOString();
    yield { event, workspace_id, timestamp: time, payload };
  }
}

function parseFrame(text: string): WatchEvent | undefined {
  try {
    const frame = JSON.parse(text);
    const event = stringAt(frame, "event");
    const workspace_id = stringAt(frame, "workspace_id");
    const timestamp = stringAt(frame, "timestamp") ?? new Date().toISOString();
    const payload = Object(at(frame, "payload"));
    return event ? { event, workspace_id, timestamp, payload } : undefined;
  } catch {
    return undefined;
  }
}

async function* wholePlatform(connection: Connection, signal: AbortSignal) {
  // A refused WebSocket does not say why, and an ordinary request does.
  await connection.request("GET", "/workspaces", { signal });
  const socket = new WebSocket(`${connection.apiUrl}/ws`, { headers: connection.headers() });
  using _ = onAbort(signal, () => socket.close());
  let reason = "the platform closed it";
  socket.onerror = (event) => reason = stringAt(event, "message") ?? reason;
  yield* new ReadableStream<WatchEvent>({
    start(controller) {
      socket.onopen = () => controller.enqueue(notice("STREAM_CONNECTED"));
      socket.onclose = () => controller.close();
      socket.onmessage = ({ data }) => {
        const event = parseFrame(data);
        if (event) controller.enqueue(event);
      };
    },
    cancel() {
      socket.onmessage = socket.onclose = null;
      socket.close();
    },
  });
  throw new MolkitError("connection_lost", `Lost the event socket: ${reason}`);
}

/**
 * Follows one workspace, or all, until the signal aborts or that workspace is removed. Once it has
 * connected it reconnects as needed. The platform replays nothing, so each gap is reported.
 */
export async function* watch(
  connection: Connection,
  workspaceId: string | undefined,
  signal?: AbortSignal,
): AsyncGenerator<WatchEvent> {
  const over = new AbortController();
  using _ = onAbort(signal, () => over.abort());
  let connectedAt: number | undefined;
  try {
    for (let failures = 0; !over.signal.aborted; failures++) {
      let reason = "The platform ended the stream";
      let wasLive = false;
      try {
        const events = workspaceId
          ? oneWorkspace(connection, workspaceId, over.signal)
          : wholePlatform(connection, over.signal);
        for await (const event of events) {
          if (!wasLive) connectedAt = Date.now();
          wasLive = true;
          yield event;
          if (workspaceId && event.event === "WORKSPACE_REMOVED") return;
        }
      } catch (error) {
        if (over.signal.aborted) return;
        if (connectedAt === undefined || !isTransient(error)) throw error;
        reason = messageOf(error);
      }
      if (wasLive) yield notice("STREAM_LOST", { reason });
      if (wasLive && Date.now() - connectedAt! > STEADY_MS) failures = 0;
      await sleep(backoffMs(failures, 250, 15_000), over.signal).catch(() => {});
    }
  } finally {
    over.abort();
  }
}
