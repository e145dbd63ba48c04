import type { Agent, SurveyOptions } from "../../../lib/platform/types.ts";
import { MolkitError } from "../../../lib/system/errors.ts";
import { excerpt } from "../../../lib/system/text.ts";
import { type Cell, details } from "../output/table.ts";
import type { Session } from "../session.ts";
import { agentYaml, healthYaml, platformAuditYaml, workspaceAuditYaml } from "./yaml_keys.ts";

interface Flags {
  models: boolean;
}

const AGENT_COLUMNS = ["ID", "NAME", "WORKSPACE", "STATUS", "MODEL"];

function agentCells({ id, name, workspace_id, status, model }: Agent): Cell[] {
  return [id, name, workspace_id, status, model];
}

function surveying<T>(
  session: Session,
  models: boolean,
  work: (options: SurveyOptions) => Promise<T>,
): Promise<T> {
  const onProgress = (done: number, total: number) =>
    session.progress.relabel(`Asked about ${done} of ${total} workspaces`);
  return session.waiting("Listing workspaces", work({ models, onProgress }));
}

function byStatus<T extends { status: string }>(items: T[]): T[] {
  return items.toSorted((a, b) => Number(a.status > b.status) - Number(a.status < b.status));
}

export async function listAgents(
  session: Session,
  idOrName: string | undefined,
  { models }: Flags,
): Promise<void> {
  const agents = await surveying(session, models, async (options) => {
    if (idOrName === undefined) return await session.client().listAgents(options);
    const { client, workspace } = await session.clientFor(idOrName);
    return [await client.getAgent(workspace, options)];
  });
  const readable = () =>
    session.table(
      [...AGENT_COLUMNS, "RUNTIME"],
      agents.map((agent) => [...agentCells(agent), agent.runtime]),
      "No agents found.",
    );
  await session.print(agents, readable, () => agents.map(agentYaml));
}

export async function inspectAgent(session: Session, idOrName: string): Promise<void> {
  const { client, workspace } = await session.clientFor(idOrName);
  const agent = await session.waiting("Looking it up", client.getAgent(workspace));
  const readable = () =>
    details({
      ID: agent.id,
      Name: agent.name,
      WorkspaceID: agent.workspace_id,
      Status: agent.status,
      Model: agent.model,
      Runtime: agent.runtime,
      CreatedAt: agent.created_at,
    });
  await session.print(agent, readable, () => agentYaml(agent));
}

export async function listPeers(session: Session, idOrName: string, flags: Flags): Promise<void> {
  const { client, workspace } = await session.clientFor(idOrName);
  const peers = await surveying(session, flags.models, (how) => client.listPeers(workspace, how));
  const readable = () => session.table(AGENT_COLUMNS, peers.map(agentCells), "No peers found.");
  await session.print(peers, readable, () => peers.map(agentYaml));
}

export async function auditWorkspaces(session: Session, { models }: Flags): Promise<void> {
  const audit = await surveying(session, models, (how) => session.client().auditWorkspaces(how));
  const readable = async () => {
    const workspaces = await session.table(
      ["ID", "NAME", "STATUS", "ROLE", "RUNTIME"],
      byStatus(audit.workspaces_list)
        .map(({ id, name, status, role, runtime }) => [id, name, status, role, runtime]),
    );
    const agents = await session.table(AGENT_COLUMNS, byStatus(audit.agents_list).map(agentCells));
    return `WORKSPACES\n${workspaces}\nAGENTS\n${agents}`;
  };
  await session.print(audit, readable, () => workspaceAuditYaml(audit));
}

export async function auditPlatform(session: Session, flags: Flags): Promise<void> {
  // The table has no column for them.
  const models = flags.models && session.format !== "table";
  const audit = await surveying(session, models, (how) => session.client().auditPlatform(how));
  const readable = async () =>
    `=== Platform Audit (${audit.workspace_count} workspaces, ${audit.agent_count} agents) ===\n\n` +
    await session.table(
      ["WORKSPACE", "STATUS", "ROLE", "AGENTS", "DELEGATIONS"],
      audit.workspaces
        .map((row) => [row.Name, row.Status, row.Role, row.AgentCount, row.DelegationCount]),
    );
  await session.print(audit, readable, () => platformAuditYaml(audit));
}

export async function health(session: Session): Promise<void> {
  const result = await session.waiting("Checking the platform", session.client({}).health());
  const { status: Status, version: Version, uptime: Uptime, database: Database } = result;
  const readable = () => details({ Status, Version, Uptime, Database });
  await session.print(result, readable, () => healthYaml(result));
  if (!/^(ok|healthy)$/i.test(Status)) {
    throw new MolkitError("unhealthy", `The platform reports that it is ${excerpt(Status, 80)}`);
  }
}
