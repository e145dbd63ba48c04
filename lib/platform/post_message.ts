import { hasCode, MolkitError } from "../system/errors.ts";
import type { HttpReply } from "../system/http.ts";
import { ActivityPages } from "./activity_pages.ts";
import { type Connection, type RequestOptions, route } from "./connection.ts";

/**
 * Posts an A2A request, from the workspace `sourceId` or else from the user. The platform passes
 * on a push agent's own status, so a 401 counts against our token only if a read confirms it.
 */
export async function postMessage(
  connection: Connection,
  { sourceId, targetId }: { sourceId?: string; targetId: string },
  options: RequestOptions,
): Promise<HttpReply> {
  try {
    return await connection.send("POST", route`/workspaces/${targetId}/a2a`, options);
  } catch (cause) {
    if (!hasCode(cause, "unauthorized")) throw cause;
    await new ActivityPages(connection, sourceId ?? targetId, options.signal).checkAccess();
    const message = `The agent of workspace ${targetId} refuses the platform's calls with 401`;
    throw new MolkitError("peer_refused", message, {
      cause,
      hint: "Its inbound secret may be out of date: restart that agent",
    });
  }
}
