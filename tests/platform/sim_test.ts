import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Connection } from "../../lib/platform/connection.ts";
import { openEvents } from "../../lib/platform/events.ts";
import { until } from "../support/waiting.ts";
import { World } from "./world.ts";

function connect({ sim }, { id, token }) {
  const connection = new Connection({ apiUrl: sim.url, token });
  const poll = (query) => connection.request("GET", `/workspaces/${id}/activity`, { query });
  return { connection, poll };
}

Deno.test("a page is what filtering and sorting every row would give", async () => {
  await using world = new World();
  const [bot, peer] = [world.add("bot"), world.add("peer")];
  const { poll } = connect(world, bot);
  const at = (second) => new Date(1e12 + second * 1000).toISOString();
  const shapes = fc.record({
    activity_type: fc.constantFrom("a2a_receive", "agent_log"),
    source_id: fc.constantFrom(null, peer.id),
    created_at: fc.nat(20).map(at),
  });
  const stored = (await fc.sample(shapes, { seed: 2, numRuns: 80 })).map((row) =>
    world.sim.storeRow(bot.id, row)
  );
  const sorted = stored.toSorted((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
  const queries = fc.record({
    type: fc.constant("agent_log"),
    peer_id: fc.constant(peer.id),
    since_id: fc.constantFrom(...stored.map(({ id }) => id)),
    before_ts: fc.nat(20).map(at),
    limit: fc.integer({ min: 1, max: 30 }),
  }, { requiredKeys: ["limit"] });
  await fc.assert(
    fc.asyncProperty(queries, async (query) => {
      const rows = sorted.slice(sorted.findIndex(({ id }) => id === query.since_id) + 1).filter((
        row,
      ) =>
        (!query.type || row.activity_type === query.type) && (!query.peer_id || row.source_id) &&
        !(Date.parse(row.created_at) >= Date.parse(query.before_ts))
      );
      assert.deepEqual(
        await poll(query),
        (query.since_id ? rows : rows.reverse()).slice(0, query.limit),
      );
    }),
    { seed: 2, numRuns: 150 },
  );
});

Deno.test("a cursor at the newest row misses a late one, and a pruned cursor gives 410", async () => {
  await using world = new World();
  const bot = world.add("bot");
  const { poll } = connect(world, bot);
  const first = world.sim.storeMessage(bot.id, "first");
  const late = world.sim.storeMessage(bot.id, "late", { lateMs: 20 });
  const newest = world.sim.storeMessage(bot.id, "newest");
  assert.deepEqual(world.sim.rows(bot.id), [first, newest]);
  await until(() => world.sim.rows(bot.id).length === 3);
  assert.deepEqual(await poll({ since_id: newest.id }), []);
  assert.deepEqual((await poll({ since_id: first.id })).map(({ id }) => id), [late.id, newest.id]);
  world.sim.pruneRows(bot.id, 1);
  await assert.rejects(poll({ since_id: first.id }), { status: 410 });
});

Deno.test("the same seed fails the same requests", async () => {
  async function statuses(seed) {
    await using world = new World({ seed });
    world.sim.inject({ status: 503, share: 0.5 });
    let seen = "";
    for (let sent = 0; sent < 30; sent++) {
      seen += (await fetch(`${world.sim.url}/health`, { method: "HEAD" })).status;
    }
    return seen;
  }
  assert.equal(await statuses(7), await statuses(7));
  assert.notEqual(await statuses(7), await statuses(8));
});

Deno.test("a stream drops what passes 64 waiting events, and all once deafened", async () => {
  await using world = new World();
  const { sim } = world;
  const bot = world.add("bot");
  const events = await openEvents(
    connect(world, bot).connection,
    bot.id,
    new AbortController().signal,
  );
  const heard = [];
  const listening = (async () => {
    for await (const { data } of events) heard.push(data.summary);
  })();
  sim.storeRow(bot.id, { summary: "first" });
  await until(() => heard.length);
  for (let stored = 0; stored < 100; stored++) sim.storeRow(bot.id, { summary: "burst" });
  await until(() => heard.length === 65);
  sim.deafenStreams();
  sim.storeRow(bot.id, { summary: "unheard" });
  await world.client.health();
  sim.dropStreams();
  await listening;
  assert.deepEqual(heard, ["first", ...Array(64).fill("burst")]);
});

Deno.test("molecule sim prints lines that work", async () => {
  await using world = new World();
  const sim = world.box.start("molecule", ["sim", "--latency", "1ms", "--late-rows", "0.5"]);
  await until(() => sim.stdout.includes("agent send"));
  const env = Object.fromEntries(
    [...sim.stdout.matchAll(/export (\w+)=(\S+)/g)].map((match) => match.slice(1)),
  );
  const [connect, send] = [...sim.stdout.matchAll(/^ {2}molecule (.*)/gm)].map(([, line]) =>
    line.split(" ")
  );
  world.box.start("molecule", connect, { env });
  assert.equal(await world.out(send, { env }), "echo: hello\n");
  assert.equal((await sim.stop("SIGINT")).code, 0);

  const failing = world.box.start("molecule", ["sim", "-o", "json", "--errors", "1"]);
  await until(() => failing.stdout.endsWith("\n"));
  await world.fails(["platform", "health", "--api-url", JSON.parse(failing.stdout).url], 1, /503/);
  await world.fails(["sim", "--errors", "5"], 2, /from 0 to 1/);
});
