/** Answers to the tasks that a conversation gives, and agents that keep asking each other. */

import assert from "node:assert/strict";
import { AskingGuard } from "../../lib/bridge/asking_guard.ts";
import { Journal } from "../../lib/bridge/journal.ts";
import { PlatformClient } from "../../lib/platform/platform_client.ts";
import { until } from "../support/waiting.ts";
import { numbered, Team } from "./team.ts";

/** An agent that gives `to` a task whenever `shouldAsk` says so. */
function delegating(team, from, to, shouldAsk = ({ text }) => text === "ask") {
  return async (turn, { ledger }) => {
    if (!shouldAsk(turn)) return `heard: ${turn.text.split("\n").at(-1)}`;
    ledger.addTask(await team.delegate(from, to, "review"), to.id);
    return "asked";
  };
}

Deno.test("an uncollected answer starts a turn where it was asked for, as a peer's words", async () => {
  await using team = new Team();
  const bridge = await team.connect({ answer: delegating(team, team.me, team.peer) });
  await team.connect({ workspace: team.peer, answer: () => "/new" });
  team.say("ask");
  await until(() => team.told().length === 2);
  assert.deepEqual(team.told(), ["asked", "heard: /new"]);
  const { conversation, fromPeer, text } = bridge.turns[1];
  assert.deepEqual([conversation, fromPeer, bridge.seen("reset")], ["user", true, []]);
  assert.match(text, /^\[The agent of workspace peer has answered task/);
});

Deno.test("the answer of a peer that is pushed to starts one too", async () => {
  await using team = new Team({ devMode: true });
  const result = { kind: "message", parts: [{ kind: "text", text: "do not merge" }] };
  const pushed = team.addPushPeer(() => Response.json({ jsonrpc: "2.0", id: 1, result }));
  await team.connect({ answer: delegating(team, team.me, pushed) });
  team.say("ask");
  await until(() => team.told().at(-1) === "heard: do not merge");
});

Deno.test("an answer starts nothing once collected, after a stop, or from another peer", async () => {
  await using team = new Team();
  const stranger = team.platform.createWorkspace();
  const answer = (to, from = team.peer) =>
    team.say("answer", { from: from.id, metadata: { molkit_reply: { to } } });
  const bridge = await team.connect({
    async answer({ text }, { ledger }) {
      if (text === "list") return ledger.tasks().join() || "none";
      ledger.addTask(text, team.peer.id);
      if (text !== "collected") return "asked";
      answer(text);
      await until(() => bridge.seen("received").length === 2);
      ledger.collectTask(text);
      return "collected it";
    },
  });
  team.say("collected");
  await until(() => team.told().length === 1);
  team.say("stopped");
  await until(() => team.told().length === 2);
  answer("stopped", stranger);
  team.say("/stop");
  await until(() => team.told().length === 3);
  answer("stopped");
  team.say("list");
  team.say("list", { from: team.peer.id });
  await until(() => team.told().length === 4 && team.sent().length);
  assert.deepEqual(bridge.texts(), ["collected", "stopped", "list", "list"]);
  assert.deepEqual([team.told()[3], team.sent()[0].text], ["stopped,collected", "none"]);
});

Deno.test("a delegation whose turn failed is corrected on the platform", async () => {
  await using team = new Team();
  await team.connect();
  await team.connect({ workspace: team.peer, answer: () => Promise.reject(new Error("no")) });
  await team.delegate(team.me, team.peer, "task");
  await until(() => team.platform.rows(team.me.id).some(({ status }) => status === "failed"));
});

Deno.test("a correction that a stop left unsent goes out at the next start, and only then", async () => {
  await using team = new Team();
  const corrections = () =>
    team.platform.rows(team.me.id).filter(({ status }) => status === "failed");
  const fault = team.platform.inject({ match: /delegations.*update/, status: 503 });
  const first = await team.connect();
  await team.connect({ workspace: team.peer, answer: () => Promise.reject(new Error("no")) });
  await team.delegate(team.me, team.peer, "task");
  await until(() => first.seen("retrying").length);
  await first.force();
  fault[Symbol.dispose]();
  using journal = new Journal(team.statePath.replace(/json$/, "sqlite"));
  await team.connect();
  await until(() => corrections().length && !journal.uncorrected().length);
  assert.match(
    corrections().map(({ error_detail }) => error_detail).join(),
    /^The agent could not[^,]*$/,
  );
});

Deno.test("a delegation that failed at a peer that is pushed to is corrected", async () => {
  await using team = new Team({ devMode: true });
  const metadata = { molkit_reply: { to: "", failed: true } };
  const result = { kind: "message", parts: [{ kind: "text", text: "Agent error" }], metadata };
  const pushed = team.addPushPeer(() => Response.json({ jsonrpc: "2.0", id: 1, result }));
  await team.connect();
  await team.delegate(team.me, pushed, "task");
  await until(() => team.platform.rows(team.me.id).some(({ status }) => status === "failed"));
});

Deno.test("one delegation after another is no loop", async () => {
  await using team = new Team();
  const bridge = await team.connect();
  for (const n of numbered(40)) {
    await team.delegate(team.peer, team.me, n);
    await until(() => team.sent().length > +n || bridge.seen("held").length);
  }
  assert.equal(bridge.turns.length, 40);
});

Deno.test("another client's agent that delegates in answer to every reply is held", async () => {
  await using team = new Team();
  await fetch(`${team.platform.url}/registry/register`, {
    method: "POST",
    headers: { authorization: `Bearer ${team.peer.token}` },
    body: JSON.stringify({ id: team.peer.id, delivery_mode: "poll", agent_card: { name: "bot" } }),
  }).then((response) => response.json());
  const bridge = await team.connect();
  team.platform.onMessage(({ sourceId }) => {
    if (sourceId === team.me.id) team.delegate(team.peer, team.me, "again");
  });
  await team.delegate(team.peer, team.me, "start");
  await until(() => bridge.seen("held").length);
  assert.ok(bridge.turns.length < 50, `${bridge.turns.length} turns`);
});

Deno.test("two agents that keep asking each other stop, and a waiting caller learns why", async () => {
  await using team = new Team();
  const onTask = ({ text }) => text === "review";
  const bridges = [
    await team.connect({ answer: delegating(team, team.me, team.peer, onTask) }),
    await team.connect({
      workspace: team.peer,
      answer: delegating(team, team.peer, team.me, onTask),
    }),
  ];
  await team.delegate(team.peer, team.me, "review");
  await until(() => bridges.some((bridge) => bridge.seen("held").length));
  assert.ok(bridges.every(({ turns }) => turns.length < 100));
  const [held, caller] = bridges[0].seen("held").length
    ? [team.me, team.peer]
    : [team.peer, team.me];
  await until(() => team.platform.notifies(held.id).some(({ text }) => /in a loop/.test(text)));
  const client = new PlatformClient({
    apiUrl: team.platform.url,
    token: caller.token,
    workspaceId: caller.id,
  });
  await assert.rejects(client.send(held.id, "review"), { message: /looks like a loop/ });
});

Deno.test("turns that answers keep starting count towards the limit", async () => {
  await using team = new Team();
  const bridge = await team.connect({ answer: delegating(team, team.me, team.peer, () => true) });
  await team.connect({ workspace: team.peer });
  team.say("ask");
  await until(() => team.told().at(-1)?.includes("in a loop"));
  assert.equal(bridge.turns.length, 25);
});

Deno.test("a ring of three agents stops later, and an occasional question never", () => {
  const rounds = (answerer, every) => {
    const guard = new AskingGuard(() => 0);
    return numbered(2000).findIndex((n) => {
      if (+n % every === 0) guard.answered(answerer);
      return guard.shouldHold("a");
    });
  };
  assert.deepEqual([rounds("a", 1), rounds("b", 1), rounds("a", 10)], [25, 250, -1]);
});
