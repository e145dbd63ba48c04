import { isUuid } from "../platform/connection.ts";
import { messageOf, MolkitError } from "../system/errors.ts";
import { readTextIfPresent, writePrivateFile } from "../system/files.ts";

/** How far the inbox has been journalled for certain. */
export interface Cursor {
  /** Every row up to this one is done with. Absent until a row has settled. */
  rowId?: string;
  /** The same point in Unix ms, for when there is no such row or the platform has pruned it. */
  floor: number;
}

/** Reads a state file of ours or of the Go program. `undefined` means a first run. */
export function readCursor(path: string, workspaceId: string): Cursor | undefined {
  const text = readTextIfPresent(path);
  if (text === undefined) return undefined;
  try {
    const { workspace_id: owner, last_since_id: rowId, since } = JSON.parse(text);
    if (typeof owner !== "string") throw new Error("it has no workspace_id");
    if (owner.toLowerCase() !== workspaceId) throw new Error("it belongs to another workspace");
    if (rowId && !isUuid(rowId)) throw new Error("last_since_id is not a UUID");
    // The Go program saves no time. Rows are pruned oldest first, so any that outlive its cursor
    // are newer than it.
    const floor = since === undefined ? 0 : Date.parse(since);
    if (Number.isNaN(floor)) throw new Error("since is not a time");
    return rowId || floor ? { rowId: rowId?.toLowerCase() || undefined, floor } : undefined;
  } catch (cause) {
    throw new MolkitError("state_damaged", `Cannot read the state ${path}: ${messageOf(cause)}`, {
      cause,
      hint: "Mend it, or move it away and start with a --since-secs that covers the time offline",
    });
  }
}

export function writeCursor(path: string, workspaceId: string, cursor: Cursor): Promise<void> {
  const state = {
    workspace_id: workspaceId,
    last_since_id: cursor.rowId,
    since: new Date(cursor.floor).toISOString(),
  };
  return writePrivateFile(path, `${JSON.stringify(state, null, 2)}\n`);
}
