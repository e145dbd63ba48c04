import assert from "node:assert/strict";
import { Connection } from "../../lib/platform/connection.ts";
import { watch } from "../../lib/platform/watch.ts";
import { until } from "../support/waiting.ts";
import { NO_KEY, World } from "./world.ts";

Deno.test("watch follows one workspace or all, through a restart", async () => {
  await using world = new World({ orgId: crypto.randomUUID() });
  const { sim, box } = world;
  const [bot, peer] = [world.add("bot"), world.add("peer")];
  const one = box.start("molecule", ["watch", "bot"]);
  const all = box.start("molecule", ["watch", "-o", "json"]);
  await until(() => [one, all].every(({ stderr }) => stderr.includes("Watching")));
  sim.storeMessage(bot.id, "hi \x1b[2Jthere\nbot", { from: peer.id });
  await until(() => one.stdout && all.stdout);
  await sim.goDown();
  sim.comeBack();
  await until(() => [one, all].every(({ stderr }) => /missed[^]*Watching/.test(stderr)));
  sim.deleteWorkspace(bot.id);
  const { code, stdout } = await one.finished;
  assert.equal(code, 0);
  assert.match(
    stdout,
    /^\S+ {2}bot {2}ACTIVITY_LOGGED {2}from peer: hi there bot\n.*WORKSPACE_REMOVED.*\n$/,
  );
  await until(() => all.stdout.includes("REMOVED"));
  assert.equal((await all.stop("SIGINT")).code, 0);
  const { event, workspace_id } = JSON.parse(all.stdout.trim().split("\n").at(-1));
  assert.deepEqual([event, workspace_id], ["WORKSPACE_REMOVED", bot.id]);
  await world.fails(["watch", "-o", "json"], 1, /molecule login/, NO_KEY);
});

Deno.test("leaving a watch closes its stream", async () => {
  await using world = new World();
  for (const workspace of [undefined, world.add("bot").id]) {
    const events = world.client.watch(workspace);
    assert.equal((await events.next()).value.event, "STREAM_CONNECTED");
    assert.equal(world.sim.openStreams, 1);
    await events.return();
    await until(() => world.sim.openStreams === 0);
  }
});

for (const scope of ["one workspace", "all"]) {
  Deno.test(`a watch of ${scope} tells a dead stream from a quiet one`, async () => {
    await using world = new World();
    const { sim } = world;
    const bot = world.add("bot");
    const connection = new Connection({ apiUrl: sim.url, token: sim.adminToken });
    const stop = new AbortController();
    const seen = [];
    const watching = (async () => {
      const events = watch(connection, scope === "all" ? undefined : bot.id, stop.signal, 50);
      for await (const { event, payload } of events) seen.push(payload.message ?? event);
    })();
    await until(() => sim.openStreams >= 2);
    await world.notify(bot, "after a quiet time");
    await until(() => seen.length === 2);
    sim.deafenStreams();
    await until(() => world.notify(bot, "after its death").then(() => seen.length >= 5));
    stop.abort();
    await watching;
    assert.deepEqual(seen.slice(0, 5), [
      "STREAM_CONNECTED",
      "after a quiet time",
      "STREAM_LOST",
      "STREAM_CONNECTED",
      "after its death",
    ]);
    await until(() => sim.openStreams === 0);
  });
}

Deno.test("a refused event socket is traced, with the way round it", async () => {
  await using world = new World();
  world.sim.inject({ match: /GET \/ws$/, status: 403 });
  await world.fails(["watch", "-v"], 1, /GET \S+\/ws -> close[^]*CORS_ORIGINS/);
});
