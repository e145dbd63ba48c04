import type { Call, Routes } from "./call.ts";
import { checkPushUrl, drainQueue } from "./push.ts";
import type { PlatformState } from "./state.ts";
import type { SimJson } from "./types.ts";
import { isUuid, json, Refusal, timestamp } from "./wire.ts";
import type { Workspace } from "./workspaces.ts";

const FAILED_REGISTER_MEMORY_MS = 5 * 60_000;
/** A stored URL of this form is kept, whatever a later register says. */
const STICKY_URL = /^http:\/\/(127\.0\.0\.1|localhost):(?!8000$)\d+$/;

/** The registry takes only the workspace's own token, and none while it has none. */
function authenticate(call: Call, workspace: Workspace | undefined): void {
  if (workspace?.tokens.size) call.requireTokenOf(workspace);
}

function setStatus(state: PlatformState, workspace: Workspace, status: string): void {
  if (workspace.removedAt || workspace.status === status) return;
  workspace.status = status;
  state.events.publish(workspace, `WORKSPACE_${status.toUpperCase()}`, {});
}

function setCard(workspace: Workspace, card: SimJson): void {
  const name = card.name ?? workspace.name;
  workspace.card = { name, description: name, role: workspace.role ?? undefined, ...card };
}

async function register(call: Call): Promise<Response> {
  const { state } = call;
  const { id, agent_card: card, ...body } = await call.body();
  if (!isUuid(id) || !card) throw new Refusal(400, "invalid request body");
  const known = state.org.find(id);
  authenticate(call, known);
  const mode = body.delivery_mode ?? known?.deliveryMode ?? "push";
  const url = body.url || card.url;
  // Cleared below, so that only a failure leaves it set.
  if (known) known.failedRegisterAt = Date.now();
  if (mode !== "poll" && mode !== "push") throw new Refusal(400, "invalid delivery_mode");
  if (mode === "push") {
    if (!url) throw new Refusal(400, "url is required for push-mode workspaces");
    checkPushUrl(state, url);
  }
  const workspace = known ?? state.org.add({ id, name: id });
  Object.assign(workspace, { deliveryMode: mode, failedRegisterAt: 0, heardAt: timestamp() });
  if (mode === "push" && !STICKY_URL.test(workspace.url)) workspace.url = url;
  setCard(workspace, card);
  setStatus(state, workspace, "online");
  const needsToken = !workspace.tokens.size && !workspace.removedAt;
  return json({
    auth_token: needsToken ? state.org.mintToken(workspace) : undefined,
    delivery_mode: mode,
    platform_inbound_secret: workspace.inboundSecret,
    status: "registered",
  });
}

function statusAfter({ status, failedRegisterAt, heartbeat }: Workspace): string {
  const { error_rate: errors = 0, runtime_state: runtime = "" } = heartbeat;
  const failedLately = Date.now() - failedRegisterAt < FAILED_REGISTER_MEMORY_MS;
  if (errors >= 0.5 || runtime === "wedged" || failedLately) return "degraded";
  return status === "degraded" && (errors >= 0.1 || runtime !== "") ? "degraded" : "online";
}

async function heartbeat(call: Call): Promise<Response> {
  const { state } = call;
  const body = await call.body();
  const { active_tasks = 0, uptime_seconds = 0, current_task = "" } = body;
  if (!body.workspace_id || !Number.isInteger(active_tasks) || !Number.isInteger(uptime_seconds)) {
    throw new Refusal(400, "invalid request body");
  }
  const workspace = state.org.get(body.workspace_id);
  authenticate(call, workspace);
  if (current_task !== (workspace.heartbeat.current_task ?? "")) {
    state.events.publish(workspace, "TASK_UPDATED", { current_task, active_tasks });
  }
  Object.assign(workspace, { heartbeat: body, heardAt: timestamp() });
  state.events.publish(workspace, "WORKSPACE_HEARTBEAT", { active_tasks, uptime_seconds });
  setStatus(state, workspace, statusAfter(workspace));
  drainQueue(state, workspace);
  return json({ generation: 0, platform_inbound_secret: workspace.inboundSecret, status: "ok" });
}

/** The server's periodic work: it notices silence, and tries queued messages again. */
export function sweep(state: PlatformState): void {
  const deadline = Date.now() - (state.options.silenceMs ?? 180_000);
  for (const workspace of state.org.live) {
    const { heardAt, status } = workspace;
    if (heardAt && Date.parse(heardAt) < deadline && /^(online|degraded)$/.test(status)) {
      workspace.status = "awaiting_agent";
      state.events.publish(workspace, "WORKSPACE_OFFLINE", {});
    }
    drainQueue(state, workspace);
  }
}

export const registryRoutes: Routes = {
  "POST /registry/register": register,
  "POST /registry/heartbeat": heartbeat,
  "POST /registry/update-card": async (call) => {
    const { workspace_id, agent_card = {} } = await call.body();
    const workspace = call.state.org.get(workspace_id);
    authenticate(call, workspace);
    setCard(workspace, agent_card);
    call.state.events.publish(workspace, "AGENT_CARD_UPDATED", { agent_card });
    return json({ status: "updated" });
  },
  "POST /registry/check-access": async (call) => {
    const { org } = call.state;
    const { caller_id, target_id } = await call.body();
    const [caller, target] = [org.find(caller_id), org.find(target_id)];
    return json({ allowed: !!caller && !!target && org.mayReach(caller, target) });
  },
  "GET /registry/*/peers": (call) => {
    const wanted = call.query.get("q")?.toLowerCase() ?? "";
    const peers = call.state.org.peersOf(call.workspace())
      .filter(({ name, role }) => `${name}\n${role ?? ""}`.toLowerCase().includes(wanted));
    return json(peers.map((peer) => peer.asPeer()));
  },
  "GET /workspaces/*/state": (call) => {
    const workspace = call.state.org.get(call.params[0]);
    authenticate(call, workspace);
    const { id, status, removedAt } = workspace;
    return json({ deleted: !!removedAt, paused: false, status, workspace_id: id });
  },
};
