import type { Call, Routes } from "./call.ts";
import { json, Refusal, timestamp } from "./wire.ts";
import type { Workspace } from "./workspaces.ts";

const SCOPES = ["LOCAL", "TEAM", "GLOBAL"];
const MAX_RECALLED = 50;

/** Names the store that a scope means for this workspace. */
function storeName({ id, parent }: Workspace, scope: string): string {
  return scope === "GLOBAL" ? scope : `${scope}:${scope === "TEAM" ? parent?.id ?? id : id}`;
}

function keyOf({ params }: Call): string {
  return decodeURIComponent(params[1]!);
}

export const memoryRoutes: Routes = {
  "POST /workspaces/*/memories": async (call) => {
    const workspace = call.workspace();
    const { content, scope, namespace = "general" } = await call.body();
    if (!content || !scope) throw new Refusal(400, "invalid request body");
    if (!SCOPES.includes(scope)) throw new Refusal(400, "scope must be LOCAL, TEAM, or GLOBAL");
    if (scope === "GLOBAL" && workspace.parent) {
      throw new Refusal(403, "only root workspaces can write GLOBAL memories");
    }
    const name = storeName(workspace, scope);
    const store = call.state.memories.get(name) ?? [];
    const id = crypto.randomUUID();
    store.push({ id, content, scope, created_at: timestamp().replace(/\.\d+/, "") });
    call.state.memories.set(name, store);
    return json({ id, scope, namespace }, 201);
  },
  // The server ignores any query here.
  "GET /workspaces/*/memories": (call) => {
    const workspace = call.workspace();
    const recent = SCOPES.flatMap((scope) =>
      call.state.memories.get(storeName(workspace, scope))?.slice(-MAX_RECALLED).reverse() ?? []
    );
    recent.sort((a, b) => b.created_at.localeCompare(a.created_at));
    return json(recent.slice(0, MAX_RECALLED));
  },
  "GET /workspaces/*/memory": (call) =>
    json([...call.workspace().keyValues.values()].sort((a, b) => a.key < b.key ? -1 : 1)),
  "POST /workspaces/*/memory": async (call) => {
    const { keyValues } = call.workspace();
    const { key, value } = await call.body();
    if (!key) throw new Refusal(400, "key is required");
    const version = (keyValues.get(key)?.version ?? 0) + 1;
    keyValues.set(key, { key, value, version, updated_at: timestamp() });
    return json({ status: "ok", key, version });
  },
  "GET /workspaces/*/memory/*": (call) => {
    const entry = call.workspace().keyValues.get(keyOf(call));
    if (entry) return json(entry);
    throw new Refusal(404, "key not found");
  },
  "DELETE /workspaces/*/memory/*": (call) => {
    call.workspace().keyValues.delete(keyOf(call));
    return json({ status: "deleted" });
  },
};
