/** What every request passes through: the rate limit, the tenant check and routing. */

import { activityRoutes } from "./activity_routes.ts";
import { bearerOf, Call, type Routes } from "./call.ts";
import { delegationRoutes } from "./delegation_routes.ts";
import { memoryRoutes, newerMemoryRoutes } from "./memory_routes.ts";
import { messageRoutes } from "./message_routes.ts";
import { registryRoutes } from "./registry_routes.ts";
import type { PlatformState } from "./state.ts";
import { uploadRoutes } from "./upload_routes.ts";
import { json, Refusal } from "./wire.ts";
import { workspaceRoutes } from "./workspace_routes.ts";

const WITHOUT_TENANT = /^\/(health|buildinfo|metrics|registry\/(register|heartbeat))$/;

const infoRoutes: Routes = {
  "GET /health": () => json({ status: "ok" }),
  "GET /buildinfo": () => json({ git_sha: "dev" }),
  "GET /org/identity": ({ state: { options: { orgId = "" } } }) =>
    json({ name: "", org_id: orgId, platform_managed_available: orgId !== "", slug: "" }),
};

function tenantRefusal(state: PlatformState, headers: Headers, path: string) {
  const { orgId } = state.options;
  const given = headers.get("x-molecule-org-id");
  // The listener has already refused any origin but our own.
  if (!orgId || given === orgId || headers.has("origin") || WITHOUT_TENANT.test(path)) return;
  if (given || state.isMay) return new Response(null, { status: 404 });
  return json({
    code: "TENANT_ORG_HEADER_REQUIRED",
    detail: "Send the organisation's UUID in X-Molecule-Org-Id.",
    error: "missing tenant routing header",
    required_header: "X-Molecule-Org-Id",
  }, 400);
}

/** Counts a request in its bucket's fixed window, and gives the headers that report on it. */
function rateLimiter({ options, isMay }: PlatformState) {
  const rule = options.rateLimit ?? (options.devMode ? false : { limit: 600 });
  const windows = new Map<string, { endsAt: number; used: number }>();
  return (headers: Headers): Record<string, string> => {
    if (!rule) return { "x-ratelimit-limit": "unlimited" };
    const bucket = isMay ? "" : headers.get("x-molecule-org-id") ?? bearerOf(headers) ?? "";
    const now = Date.now();
    let window = windows.get(bucket);
    if (!window || window.endsAt <= now) {
      windows.set(bucket, window = { endsAt: now + (rule.windowMs ?? 60_000), used: 0 });
    }
    const secondsLeft = `${Math.floor((window.endsAt - now) / 1000)}`;
    return {
      "x-ratelimit-limit": `${rule.limit}`,
      "x-ratelimit-remaining": `${Math.max(0, rule.limit - ++window.used)}`,
      "x-ratelimit-reset": secondsLeft,
      ...(window.used > rule.limit && { "retry-after": secondsLeft }),
    };
  };
}

export function createHandler(
  state: PlatformState,
): (request: Request, url: URL) => Promise<Response> {
  const count = rateLimiter(state);
  const routes = Object.entries({
    ...messageRoutes,
    ...activityRoutes,
    ...registryRoutes,
    ...workspaceRoutes,
    ...delegationRoutes,
    ...memoryRoutes,
    ...(!state.isMay && { ...uploadRoutes, ...newerMemoryRoutes }),
    ...infoRoutes,
  }).map(([route, handle]) => ({
    pattern: new RegExp(`^${route.replaceAll("*", "([^/]+)")}$`),
    handle,
  }));

  async function route(request: Request, { pathname, searchParams }: URL): Promise<Response> {
    const line = `${request.method} ${pathname}`;
    for (const { pattern, handle } of routes) {
      const params = pattern.exec(line)?.slice(1);
      if (!params) continue;
      try {
        return await handle(new Call(state, request, searchParams, params));
      } catch (error) {
        if (error instanceof Refusal) return json(error.body, error.status);
        throw error;
      }
    }
    return new Response("404 page not found", { status: 404 });
  }

  return async (request, url) => {
    const limits = count(request.headers);
    const wait = limits["retry-after"];
    const response = wait
      ? json({ error: "rate limit exceeded", retry_after: Number(wait) }, 429)
      : tenantRefusal(state, request.headers, url.pathname) ?? await route(request, url);
    if (response.status === 101) return response;
    for (const name in limits) response.headers.set(name, limits[name]!);
    return response;
  };
}
