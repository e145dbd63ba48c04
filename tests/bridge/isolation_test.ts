/** One sender's trouble must cost no other sender anything. */

import assert from "node:assert/strict";
import { until } from "../support/waiting.ts";
import { DEEP_JSON, Team } from "./team.ts";

Deno.test("a peer's own 401 fails that reply, and is not taken for a revoked token", async () => {
  await using team = new Team({ devMode: true });
  const peer = team.addPushPeer(() => Response.json({ error: "bad secret" }, { status: 401 }));
  const bridge = await team.connect();
  team.say("from the peer", { from: peer.id });
  await Promise.race([bridge.finished, until(() => bridge.seen("failed").length)]);
  assert.equal(bridge.seen("failed")[0].code, "peer_refused");
  team.say("from the user");
  await Promise.race([bridge.finished, until(() => team.told().length)]);
  assert.deepEqual(team.told(), ["re: from the user"]);
});

Deno.test("a token revoked during a peer's turn ends the bridge and keeps the answer", async () => {
  await using team = new Team();
  const bridge = await team.connect({
    answer() {
      team.platform.deafenStreams();
      team.platform.revokeTokens(team.me.id);
      return "kept";
    },
  });
  team.say("hello", { from: team.peer.id });
  await assert.rejects(bridge.finished, { code: "unauthorized" });
  assert.deepEqual(team.inbox().map(({ state, answer }) => [state, answer]), [[
    "answered",
    "kept",
  ]]);
});

Deno.test("a peer's own 429 is not taken for the platform's rate limit", async () => {
  await using team = new Team({ devMode: true, rateLimit: { limit: 600, windowMs: 300_000 } });
  const peer = team.addPushPeer(() => Response.json({ error: "busy" }, { status: 429 }));
  const bridge = await team.connect();
  team.say("from the peer", { from: peer.id });
  await until(() => bridge.seen("retrying").length || bridge.seen("rate_limited").length);
  assert.deepEqual(bridge.seen("rate_limited"), []);
  team.say("from the user");
  await until(() => team.told().length);
});

Deno.test("a data part that is nested too deeply does not block the inbox", async () => {
  await using team = new Team();
  const parts = [{ kind: "text", text: "deep" }, { kind: "data", data: "DEEP" }];
  const request_body = { params: { message: { messageId: "deep", parts } } };
  team.platform.storeRow(team.me.id, { method: "message/send", request_body });
  team.say("plain");
  // The simulator could not write such JSON itself.
  const deepen = async (url, init) => {
    const response = await fetch(url, init);
    if (!url.includes("/activity")) return response;
    return new Response((await response.text()).replace('"DEEP"', DEEP_JSON), response);
  };
  const bridge = team.start({ fetch: deepen });
  await until(() => team.told().length === 2 || bridge.seen("retrying").length);
  assert.deepEqual(team.told(), [
    "re: deep\n\n[The attachment data.json is not available. It is nested too deeply.]",
    "re: plain",
  ]);
});

Deno.test("after a proxy's timeout a reply is sent again only where that runs no turn", async () => {
  await using team = new Team({ devMode: true });
  const pushed = team.addPushPeer(() => Response.json({ result: "ok" }));
  for (const { id } of [pushed, team.peer]) {
    team.platform.inject({ match: new RegExp(`POST .*${id}/a2a`), status: 524, times: 1 });
    team.say("hello", { from: id });
  }
  const bridge = await team.connect();
  await until(() => bridge.seen("failed").length + bridge.seen("delivered").length === 2);
  assert.deepEqual(team.inbox().map(({ state }) => state), ["failed", "delivered"]);
  assert.equal(bridge.seen("failed")[0].code, "unconfirmed");
});
