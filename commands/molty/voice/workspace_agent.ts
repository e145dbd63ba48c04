import type { Backend } from "../../../lib/backends/backend.ts";
import { hasCode } from "../../../lib/system/errors.ts";
import { workspaceBackend } from "../../../lib/voice/workspace_backend.ts";
import type { Context } from "../../context.ts";
import { openSession } from "../../molecule/session.ts";

/**
 * An agent on the platform that molecule's settings name. With an admin key the person speaks as
 * its user. Without one, they speak as the workspace MOLECULE_WORKSPACE_ID, to one of its peers.
 */
export async function workspaceAgent(
  idOrName: string,
  apiUrl: string | undefined,
  context: Context,
  signal: AbortSignal,
): Promise<Backend> {
  const session = await openSession({ apiUrl }, context);
  const ownId = session.adminKey ? undefined : context.env.MOLECULE_WORKSPACE_ID;
  const client = ownId
    ? session.client(await session.workspace(ownId, undefined, signal))
    : session.client();
  try {
    const { id } = await client.getWorkspace(idOrName, { signal });
    // Anyone may look a workspace up by its id, so that has not tried the credential.
    await (ownId ? client.listPeers(ownId, { signal }) : client.listWorkspaces({ signal }));
    return workspaceBackend(client, id);
  } catch (error) {
    throw hasCode(error, "unauthorized") && !ownId ? session.explainUnauthorized(error) : error;
  }
}
