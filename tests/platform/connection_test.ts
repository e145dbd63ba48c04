import assert from "node:assert/strict";
import { ActivityPages } from "../../lib/platform/activity_pages.ts";
import { download } from "../../lib/platform/download.ts";
import { saveFile } from "../../lib/platform/message_files.ts";
import { messageRequest } from "../../lib/platform/messages.ts";
import { isTransient } from "../../lib/platform/platform_error.ts";
import { postMessage } from "../../lib/platform/post_message.ts";
import { RateLimit } from "../../lib/platform/rate_limit.ts";
import { WorkspaceClient } from "../../lib/platform/workspace_client.ts";
import { listen } from "../../lib/system/listen.ts";
import { until } from "../support/waiting.ts";
import { World } from "./world.ts";

const clientOf = ({ sim }, { id, token }, more) =>
  new WorkspaceClient({ apiUrl: sim.url, workspaceId: id, token, ...more });

/** One call of each kind that a bridge makes. */
function callsOf(world) {
  const [me, peer] = [world.add("me"), world.add("peer")];
  const client = clientOf(world, me);
  const fileId = world.sim.storeUpload(me.id, "data.csv", "a,b").uri.split("/")[1];
  const between = { sourceId: me.id, targetId: peer.id };
  return {
    me,
    calls: {
      poll: () => client.checkToken(),
      notify: () => client.notify("hi"),
      report: () => client.report("agent_log", "hi"),
      upload: () => client.upload([new File(["x"], "x")]),
      reply: () => postMessage(client.connection, between, { body: messageRequest("hi", "1") }),
      download: async () => new Response(await client.download(fileId)).text(),
    },
  };
}

Deno.test("no answer of a proxy counts as the platform's", async () => {
  await using world = new World();
  const { calls } = callsOf(world);
  const faults = [
    ...[200, 302, 403, 404].map((proxy) => ({ proxy })),
    { status: 200, body: { message: "Down for maintenance" } },
    { status: 401, body: "Sign in" },
    { status: 404, body: "404 page not found" },
  ];
  for (const fault of faults) {
    using _ = world.sim.inject(fault);
    for (const [name, call] of Object.entries(calls)) {
      await assert.rejects(call(), isTransient, `${name} ${JSON.stringify(fault)}`);
    }
  }
  for (const call of Object.values(calls)) await call();
  assert.equal(await calls.download(), "a,b");
});

Deno.test("a download that goes silent fails, hangs up and leaves no part of a file", async () => {
  await using world = new World();
  let hasHungUp = false;
  await using server = listen(() => {
    const body = new ReadableStream({
      start: (controller) => controller.enqueue(new Uint8Array(1000)),
      cancel: () => void (hasHungUp = true),
    });
    return new Response(body, { headers: { "content-disposition": "attachment" } });
  });
  const { connection } = clientOf(world, world.add("me"), { apiUrl: server.url });
  const content = await download(connection, "/file", {}, 50);
  await assert.rejects(saveFile(content, world.box.cwd, "data.csv"), (error) => {
    assert.deepEqual([error.code, error.message], ["timeout", "A download stalled"]);
    return isTransient(error);
  });
  assert.deepEqual([...Deno.readDirSync(world.box.cwd)], []);
  await until(() => hasHungUp);
});

Deno.test("a 401 is believed only while the database is up, and health tells which", async () => {
  await using world = new World();
  const { me, calls } = callsOf(world);
  const all = (expected) =>
    Promise.all(Object.values(calls).map((it) => assert.rejects(it(), expected)));
  world.sim.setDatabaseDown(true);
  await all({ code: "unavailable" });
  const { status, database } = await world.client.health();
  assert.deepEqual([status, database], ["unavailable", "unreachable"]);
  world.sim.setDatabaseDown(false);
  assert.equal((await world.client.health()).status, "ok");
  // The database comes back between the refusal and the check.
  world.sim.inject({ status: 401, body: { error: "invalid workspace auth token" }, times: 1 });
  await calls.notify();
  assert.equal(world.sim.notifies(me.id).length, 1);
  world.sim.revokeToken(me.token);
  await all({ code: "unauthorized" });
});

Deno.test("health says ok only once the platform has read its database", async () => {
  await using world = new World();
  const match = /workspaces/;
  for (const proxy of [200, 302, 403, 404]) {
    world.sim.inject({ proxy, match, times: 1 });
    assert.equal((await world.client.health()).status, "ok");
    world.sim.setDatabaseDown(true);
    world.sim.inject({ proxy, match, times: 1 });
    assert.equal((await world.client.health()).status, "unavailable");
    using _page = world.sim.inject({ proxy, match });
    await assert.rejects(world.client.health(), /Something other than the platform/);
    world.sim.setDatabaseDown(false);
  }
});

Deno.test("a backlog leaves room for another peer, and both leave room for the user", async () => {
  await using world = new World({ orgId: "org", rateLimit: { limit: 100, windowMs: 300_000 } });
  const traced = [];
  const shared = { orgId: "org", rateLimit: new RateLimit(), trace: (line) => traced.push(line) };
  const [a, b] = ["a", "b"].map((name) => clientOf(world, world.add(name), shared));
  const over = new AbortController();
  let isWaiting = false;
  const busy = clientOf(world, world.add("busy"), {
    ...shared,
    onRateLimit: () => isWaiting = true,
  });
  const backlog = (async () => {
    for (;;) await busy.forConversation("peer:busy").notify("x", { signal: over.signal });
  })();
  await until(() => isWaiting);
  // Any of these that had to wait for the window would outlast the test.
  for (let sent = 0; sent < 3; sent++) await a.forConversation("peer:quiet").notify("x");
  for (let sent = 0; sent < 15; sent++) await b.forConversation("user").notify("x");
  over.abort();
  await assert.rejects(backlog, { name: "AbortError" });
  assert.ok(world.sim.notifies(busy.id).length >= 60);
  assert.deepEqual(traced.filter((line) => !line.includes("-> 200")), []);
});

Deno.test("large rows are fetched about once", async () => {
  await using world = new World();
  const me = world.add("me");
  let since_id = world.sim.storeMessage(me.id, "first").id;
  for (let stored = 0; stored < 8; stored++) world.sim.storeMessage(me.id, "x".repeat(3 * 2 ** 20));
  const limits = [];
  const trace = (line) => limits.push(Number(/limit=(\d+)/.exec(line)[1]));
  const pages = new ActivityPages(clientOf(world, me, { trace }).connection, me.id);
  for (let read = 0; read < 3; read++) {
    since_id = (await pages.read({ since_id, limit: read ? undefined : 1 })).rows.at(-1).id;
  }
  assert.deepEqual(limits, [1, 2, 2]);
});

Deno.test("a workspace reads its instructions and channels, and answers a channel", async () => {
  await using world = new World();
  const me = world.add("me");
  const client = clientOf(world, me);
  world.sim.setInstructions("Be brief.", me.id);
  assert.match(await client.instructions(), /Be brief\./);
  const id = world.sim.addChannel(me.id, { chats: ["111", "222"] });
  const chatIds = ["111", "222"];
  assert.deepEqual(await client.channels(), [{ id, type: "telegram", enabled: true, chatIds }]);
  await client.sendToChannel(id, "hello");
  assert.deepEqual(world.sim.chatMessages(id, "222"), ["hello"]);
});
