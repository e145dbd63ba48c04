/** A workspace's memory on the platform. */

import { route } from "../platform/connection.ts";
import { storable } from "../platform/messages.ts";
import type { WorkspaceClient } from "../platform/workspace_client.ts";
import { hasCode } from "../system/errors.ts";

const MAX_RECALLED = 100;
/** The kind of namespace in which the platform keeps each scope. */
const KINDS = { LOCAL: "workspace", TEAM: "team", GLOBAL: "org" } as const;

type Scope = keyof typeof KINDS;

interface Memory {
  id: string;
  content: string;
  scope?: string;
  created_at: string;
}

export async function commitMemory(
  client: WorkspaceClient,
  { content, scope }: { content: string; scope: Scope },
  signal: AbortSignal,
): Promise<{ id: string; scope: Scope }> {
  const { id } = await client.connection.request<{ id: string }>(
    "POST",
    route`/workspaces/${client.id}/memories`,
    { body: { content: storable(content), scope }, signal },
  );
  return { id, scope };
}

export async function recallMemory(
  client: WorkspaceClient,
  { query, scope }: { query?: string; scope?: Scope | "" },
  signal: AbortSignal,
): Promise<Memory[]> {
  const get = <T>(path: string, query = {}) =>
    client.connection.request<T>("GET", route`/workspaces/${client.id}/` + path, { query, signal });
  const q = query && storable(query).trim() || undefined;
  try {
    // Where both routes exist, the older one ignores its query.
    let namespace: string | undefined;
    if (scope) {
      const { readable } = await get<{ readable: { name: string; kind: string }[] }>(
        "v2/namespaces",
      );
      namespace = readable.find(({ kind }) => kind === KINDS[scope])?.name;
      if (!namespace) return [];
    }
    const { memories } = await get<{ memories: (Memory & { namespace: string })[] }>(
      "v2/memories",
      { q, namespace, limit: MAX_RECALLED },
    );
    return memories.map((memory) => brief({ ...memory, scope: scopeOf(memory.namespace) }));
  } catch (error) {
    if (!hasCode(error, "not_found")) throw error;
    // Asked for no scope, an older server leaves out what others have shared.
    const lists = await Promise.all(
      (scope ? [scope] : Object.keys(KINDS)).map((scope) =>
        get<Memory[] | null>("memories", { q, scope })
      ),
    );
    return lists.flatMap((list) => list ?? []).slice(0, MAX_RECALLED).map(brief);
  }
}

function scopeOf(namespace: string): string {
  return Object.entries(KINDS).find(([, kind]) => namespace.startsWith(`${kind}:`))?.[0] ??
    namespace;
}

function brief({ id, content, scope, created_at }: Memory): Memory {
  return { id, content, scope, created_at };
}
