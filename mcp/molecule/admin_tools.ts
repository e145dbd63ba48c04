/** What an admin or organisation key can do, under the official MCP server's tool names. */

import * as z from "zod";
import type { PlatformClient } from "../../lib/platform/platform_client.ts";
import * as schemas from "../../lib/platform/schemas.ts";
import type { DeleteOptions, NewWorkspace } from "../../lib/platform/types.ts";
import { defineTool, type Tool } from "../../lib/system/tool.ts";

/** The platform that the server was started for. */
export interface AdminAccess {
  client(): PlatformClient;
  /** Creates a workspace and saves any token that comes with it. The result holds none. */
  create(fields: NewWorkspace): Promise<object>;
  /** Deletes a workspace and forgets the tokens that went with it. */
  delete(workspace: string, options: DeleteOptions): Promise<object>;
}

const nothing = z.strictObject({});
const oneWorkspace = z.strictObject({ workspace_id: schemas.workspaceRef });

export function adminTools(access: AdminAccess): Tool[] {
  return [
    defineTool({
      name: "list_workspaces",
      description: "List every workspace with its status, role, runtime and parent, oldest first.",
      effect: "read",
      input: nothing,
      call: async (_, options) => ({ workspaces: await access.client().listWorkspaces(options) }),
    }),
    defineTool({
      name: "get_workspace",
      description: "Read one workspace's status, role, runtime and parent.",
      effect: "read",
      input: oneWorkspace,
      call: ({ workspace_id }, options) => access.client().getWorkspace(workspace_id, options),
    }),
    defineTool({
      name: "create_workspace",
      description: "Create a workspace. A managed runtime starts a container, which may cost " +
        "money. An external workspace's token is saved on this machine for `molecule connect`, " +
        "and is not shown.",
      effect: "write",
      input: schemas.createWorkspaceArgs,
      call: (fields) => access.create(fields),
    }),
    defineTool({
      name: "delete_workspace",
      description: "Delete a workspace for good, and stop its agent. One that has workspaces " +
        "below it is refused unless recursive is true.",
      effect: "destroy",
      input: schemas.deleteWorkspaceArgs,
      call: ({ workspace_id, recursive }, { signal }) =>
        access.delete(workspace_id, { recursive, signal }),
    }),
    defineTool({
      name: "restart_workspace",
      description: "Restart a workspace's container, which ends any work in progress. An " +
        "external workspace has none, and gives restarted: false.",
      effect: "destroy",
      input: oneWorkspace,
      call: ({ workspace_id }, options) => access.client().restartWorkspace(workspace_id, options),
    }),
    defineTool({
      name: "chat_with_agent",
      description: "Message a workspace's agent as its user, and wait for the answer, which " +
        "comes as text. After a timeout the agent still has the message: do not send it again.",
      effect: "write",
      input: schemas.sendArgs.extend({
        timeout_s: z.int().min(1).max(3600).default(300).describe("Seconds to wait for the answer"),
      }),
      call: ({ workspace_id, message, timeout_s }, { signal }) =>
        access.client().send(workspace_id, message, { signal, timeoutMs: timeout_s * 1000 }),
    }),
    defineTool({
      name: "async_delegate",
      description: "Have one workspace give a task to one of its peers, and return at once with " +
        "a delegation_id. check_delegations gives the answer.",
      effect: "write",
      input: schemas.delegateArgs,
      call: ({ workspace_id, target_id, task }, options) =>
        access.client().delegate(workspace_id, target_id, task, options),
    }),
    defineTool({
      name: "check_delegations",
      description: "List the 20 latest tasks that a workspace gave. status is delegated until " +
        "the target has answered, then completed with its result, or failed with an error.",
      effect: "read",
      input: oneWorkspace.extend({
        delegation_id: z.string().trim().optional().describe("Only this one, however old"),
      }),
      call: async ({ workspace_id, delegation_id }, options) => ({
        delegations: delegation_id
          ? [await access.client().checkDelegation(workspace_id, delegation_id, options)]
          : await access.client().listDelegations(workspace_id, options),
      }),
    }),
    defineTool({
      name: "list_peers",
      description:
        "List the parent, siblings and children of a workspace, which it may delegate to.",
      effect: "read",
      input: oneWorkspace,
      call: async ({ workspace_id }, options) => ({
        peers: await access.client().listPeers(workspace_id, options),
      }),
    }),
    defineTool({
      name: "platform_health",
      description: "Check that the platform is up, and read its version.",
      effect: "read",
      input: nothing,
      call: (_, options) => access.client().health(options),
    }),
    defineTool({
      name: "platform_audit",
      description: "Report every workspace with its status, model and count of delegations. It " +
        "makes two requests for each, so the rate limit can stretch a large one to minutes.",
      effect: "read",
      input: nothing,
      call: (_, options) => access.client().auditPlatform(options),
    }),
  ];
}
