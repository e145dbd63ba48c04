import type { ActivityRow } from "../../lib/platform/messages.ts";
import { sleep } from "../../lib/system/time.ts";

export interface BaselineOptions {
  url: string;
  id: string;
  token: string;
  /** The row to start after. */
  cursor: string;
  turnMs: number;
}

/**
 * A bridge that works as the Go program does: a poll a second, 50 rows, one at a time, and a
 * heartbeat every 30 s. It is spared that program's write of the state file after each message.
 */
export function startBaseline(
  { url, id, token, cursor, turnMs }: BaselineOptions,
): AsyncDisposable {
  const stop = new AbortController();
  const call = async (path: string, body?: object) =>
    (await fetch(url + path, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    })).json();
  const parts = [{ kind: "text", text: "done" }];
  const polling = (async () => {
    for (let tick = 1, start = performance.now();; tick++) {
      await sleep(start + tick * 1000 - performance.now(), stop.signal);
      if (tick % 30 === 0) await call("/registry/heartbeat", { workspace_id: id });
      const query = `type=a2a_receive&limit=50&since_id=${cursor}`;
      for (const row of await call(`/workspaces/${id}/activity?${query}`) as ActivityRow[]) {
        if (turnMs) await sleep(turnMs);
        await call(`/workspaces/${row.source_id}/a2a`, {
          method: "message/send",
          params: { message: { parts } },
        });
        cursor = row.id;
      }
    }
  })().catch((error) => stop.signal.aborted || Promise.reject(error));
  return {
    async [Symbol.asyncDispose]() {
      stop.abort();
      await polling;
    },
  };
}
