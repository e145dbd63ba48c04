/** Notify has no idempotency key, so only the activity log tells whether one took effect. */

import { ActivityPages } from "./activity_pages.ts";
import { type ActivityRow, storable, stringAt } from "./messages.ts";
import type { WorkspaceClient } from "./workspace_client.ts";

/** How long a notify that failed may still take to show in the log. */
export const NOTIFY_SETTLE_MS = 1000;

export function isNotifyOf({ method, response_body }: ActivityRow, text: string): boolean {
  return method === "notify" &&
    (stringAt(response_body, "result") ?? "").trim() === storable(text).trim();
}

/** Whether the user has been shown this text in the last `ms`. */
export async function wasNotified(
  { connection, id }: WorkspaceClient,
  text: string,
  ms: number,
  signal: AbortSignal,
): Promise<boolean> {
  const pages = new ActivityPages(connection, id, signal);
  for await (const rows of pages.backwards(connection.serverTime() - ms)) {
    if (rows.some((row) => isNotifyOf(row, text))) return true;
  }
  return false;
}
