/** Results as the Go program wrote them in YAML: no underscores in keys, and nothing left out. */

import type {
  Agent,
  Health,
  PlatformAudit,
  Workspace,
  WorkspaceAudit,
} from "../../../lib/platform/types.ts";

export function workspaceYaml(workspace: Workspace): object {
  const { id, name, status, role = "", runtime = "", tier = 0, canvas = null } = workspace;
  const { parent_id: parentid = "", workspace_dir: workspacedir = "" } = workspace;
  const createdat = workspace.created_at ?? "";
  return { id, name, status, role, parentid, runtime, workspacedir, createdat, tier, canvas };
}

export function agentYaml(agent: Agent): object {
  const { id, name, workspace_id: workspaceid, status, model = "", runtime = "" } = agent;
  return { id, name, workspaceid, status, model, runtime, createdat: agent.created_at ?? "" };
}

export function healthYaml({ status, version = "", uptime = "", database = "" }: Health): object {
  return { status, version, uptime, database };
}

export function workspaceAuditYaml(audit: WorkspaceAudit): object {
  return {
    workspaces: audit.workspaces,
    agents: audit.agents,
    bystatus: audit.by_status,
    items: audit.workspaces_list.map(workspaceYaml),
    agentlist: audit.agents_list.map(agentYaml),
  };
}

export function platformAuditYaml(audit: PlatformAudit): object {
  return {
    workspacecount: audit.workspace_count,
    agentcount: audit.agent_count,
    bystatus: audit.by_status,
    delegationmap: audit.delegations_by_workspace,
    rows: audit.workspaces.map((row) =>
      Object.fromEntries(Object.entries(row).map(([key, value]) => [key.toLowerCase(), value]))
    ),
    agents: audit.agents.map(agentYaml),
  };
}
