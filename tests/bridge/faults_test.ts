/** The promise on a bad network, a full disk and a first start. */

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promptText } from "../../lib/agent/turn_text.ts";
import { Attachments } from "../../lib/bridge/attachments.ts";
import { IdlePace } from "../../lib/bridge/idle_pace.ts";
import { retryInbox, showInbox } from "../../lib/bridge/inbox.ts";
import { JournalFile } from "../../lib/bridge/journal_file.ts";
import { NOTICE } from "../../lib/bridge/notices.ts";
import { replyToChat } from "../../lib/bridge/replies.ts";
import { Workload } from "../../lib/bridge/workload.ts";
import { messageRequest } from "../../lib/platform/messages.ts";
import { WorkspaceClient } from "../../lib/platform/workspace_client.ts";
import { MolkitError } from "../../lib/system/errors.ts";
import { workspaceTools } from "../../lib/tools/workspace_tools.ts";
import { until } from "../support/waiting.ts";
import { endless, numbered, Team } from "./team.ts";

const QUICK = { trailMs: 100 };
const ago = (ms) => ({ createdAt: new Date(Date.now() - ms) });

Deno.test("a database that is down is not taken for a revoked token", async () => {
  await using team = new Team();
  const bridge = await team.connect({ timing: { heartbeatMs: 50 } });
  team.platform.setDatabaseDown(true);
  await Promise.race([
    bridge.finished,
    until(() => bridge.seen("retrying").some(({ action }) => action === "poll")),
  ]);
  team.platform.setDatabaseDown(false);
  team.say("hello");
  await Promise.race([bridge.finished, until(() => team.told().length)]);
});

Deno.test("a restart does not trade a revoked token for a new one", async () => {
  await using team = new Team();
  await (await team.connect()).stop();
  team.platform.revokeToken(team.me.token);
  const onToken = () => assert.fail("A token was issued");
  await assert.rejects(team.start({ onToken }).finished, { code: "unauthorized" });
});

Deno.test("a proxy's answer is no delivery", async () => {
  await using team = new Team();
  const bridge = await team.connect({ timing: QUICK });
  for (const [round, proxy] of [200, 302, 403, 404].entries()) {
    for (const match of [/notify/, /a2a$/]) team.platform.inject({ match, proxy, times: 1 });
    team.say(`${proxy}`);
    team.say(`${proxy}`, { from: team.peer.id });
    await until(() =>
      bridge.seen("delivered").length + bridge.seen("failed").length === 2 * round + 2
    );
  }
  const expected = ["re: 200", "re: 302", "re: 403", "re: 404"];
  assert.deepEqual([team.told(), team.sent().map(({ text }) => text)], [expected, expected]);
});

Deno.test("a reply on a silent connection is sent again", async () => {
  await using team = new Team();
  await team.connect({ timing: { replyMs: 50 } });
  team.platform.inject({ match: /a2a$/, silent: true, times: 1 });
  team.say("hello", { from: team.peer.id });
  await until(() => team.sent().length);
});

Deno.test("a notify shows once, whether or not a failed try took effect", async () => {
  await using team = new Team();
  const bridge = await team.connect({ timing: QUICK, answer: () => "Done." });
  const faults = [
    { proxy: 504, afterEffect: true },
    { proxy: 504 },
    { loseResponse: true },
    { status: 503 },
  ];
  // They all come first, so that each earlier "Done." lies after the next message's row.
  const pause = await bridge.control().pause("user");
  for (const _ of faults) team.say("work");
  await until(() => bridge.seen("received").length === 4);
  team.platform.inject({ match: /notify/, times: 1, ...faults[0] });
  team.platform.onNotify(() => {
    const fault = faults[team.told().length];
    if (fault) team.platform.inject({ match: /notify/, times: 1, ...fault });
  });
  pause[Symbol.dispose]();
  await until(() => bridge.seen("delivered").length === 4);
  assert.equal(team.told().length, 4);
  assert.equal(bridge.seen("retrying").length, 4);
});

Deno.test("a notify shows once, though the row that it is looked for after has been pruned", async () => {
  await using team = new Team();
  team.platform.inject({ match: /notify/, proxy: 504, afterEffect: true, times: 1 });
  const shown = [];
  team.platform.onNotify(({ text }) => {
    shown.push(text);
    setTimeout(() => team.platform.pruneRows(team.me.id, 1));
  });
  const bridge = await team.connect();
  team.say("hi");
  await until(() => bridge.seen("delivered").length);
  assert.deepEqual(shown, ["re: hi"]);
});

Deno.test("a notify that took effect before a crash is not sent again", async () => {
  await using team = new Team();
  const first = await team.connect();
  team.platform.inject({ match: /notify/, silent: true, afterEffect: true, times: 1 });
  team.say("hello");
  await until(() => team.told().length);
  await first.force();
  const second = await team.connect();
  await until(() => second.seen("delivered").length);
  assert.deepEqual(team.told(), ["re: hello"]);
});

Deno.test("a turn that is taken up again knows what it had done, and does not do it twice", async () => {
  await using team = new Team();
  const done = [];
  async function answer(turn, options) {
    const act = (name) => options.ledger.once(name, () => Promise.resolve(done.push(name)));
    const results = [await act("deploy"), await act("ping"), await act("ping")];
    const call = { kind: "run", name: "Bash", command: "git push" };
    options.onActivity({ type: "tool", id: "1", call, status: "started" });
    return turn.attempt === 1 ? endless(turn, options) : `${results} ${await act("report")}`;
  }
  team.say("release");
  const first = await team.connect({ answer });
  await until(() => first.seen("tool").length);
  await first.force();
  const second = await team.connect({ answer });
  await until(() => team.told().length);
  assert.deepEqual(done, ["deploy", "ping", "ping", "report"]);
  assert.deepEqual(team.told(), [`1,2,3 4\n\n${NOTICE.resumed}`]);
  assert.match(
    promptText(second.turns[0]),
    /cut off[^]*- Bash: git push \(may or may not[^]*release$/,
  );
});

Deno.test("a turn that ends on a full disk is answered, and does not run again", async () => {
  await using team = new Team();
  const { run } = JournalFile.prototype;
  using _ = { [Symbol.dispose]: () => JournalFile.prototype.run = run };
  const first = await team.connect({
    answer() {
      JournalFile.prototype.run = () => {
        throw new MolkitError("journal", "database or disk is full");
      };
      return "finished";
    },
  });
  team.say("work");
  await assert.rejects(first.finished, { code: "journal" });
  JournalFile.prototype.run = run;
  const second = await team.connect();
  await until(() => team.states()[0] === "delivered");
  assert.deepEqual([team.told(), second.turns], [["finished"], []]);
});

Deno.test("a message that a full disk kept from the agent waits, and is only answered", async () => {
  await using team = new Team();
  const [{ run }, { save }] = [JournalFile.prototype, Attachments.prototype];
  const makeRoom = () => {
    JournalFile.prototype.run = run;
    Attachments.prototype.save = save;
  };
  using _ = { [Symbol.dispose]: makeRoom };
  Attachments.prototype.save = () => {
    JournalFile.prototype.run = () => {
      throw new MolkitError("journal", "database or disk is full");
    };
    return Promise.reject(new MolkitError("file", "No space left on device"));
  };
  const first = await team.connect();
  team.say("read it", { files: [team.platform.storeUpload(team.me.id, "data.csv", "1,2")] });
  await assert.rejects(first.finished, { code: "journal" });
  makeRoom();
  await team.connect();
  await until(() => team.states()[0] === "delivered");
  assert.deepEqual([first.seen("failed"), team.told()], [[], ["re: read it"]]);
});

Deno.test("a workspace's first agent answers all that waits", async () => {
  await using team = new Team();
  team.say("last week", ago(7 * 86_400_000));
  await team.connect();
  await until(() => team.told().length);
});

Deno.test("a later agent holds the older messages that show no answer", async () => {
  await using team = new Team();
  await (await team.connect()).stop();
  Deno.removeSync(team.stateDirectory, { recursive: true });
  const from = team.peer.id;
  team.say("of the other agent's time", { from, ...ago(3_600_000) });
  team.say("one", ago(90_000));
  team.say("two", ago(80_000));
  team.say("three", { from, ...ago(70_000) });
  team.say("answered", ago(60_000));
  team.platform.storeRow(team.me.id, { method: "notify", response_body: { result: "earlier" } });
  team.say("fresh", { from });
  const bridge = await team.connect();
  assert.equal(bridge.seen("older_held")[0].count, 3);
  await until(() => bridge.seen("delivered").length);
  assert.deepEqual(team.states(), ["held", "held", "held", "delivered"]);
  retryInbox(team.location);
  await until(() => team.told().length === 3);
  assert.deepEqual(team.told(), ["earlier", "re: one", "re: two"]);
});

Deno.test("state that is removed under a running bridge comes back, with its lock", async () => {
  await using team = new Team();
  const gate = Promise.withResolvers();
  const bridge = await team.connect({ answer: ({ text }) => gate.promise.then(() => text) });
  for (const text of numbered(12)) team.say(text);
  await until(() => bridge.seen("received").length === 12);
  Deno.removeSync(team.stateDirectory, { recursive: true });
  await until(() => bridge.seen("warning").length && existsSync(team.statePath));
  await assert.rejects(team.start().finished, { code: "already_running" });
  const stopped = bridge.stop();
  gate.resolve();
  await stopped;
  await team.connect({ answer: ({ text }) => text });
  await until(() => team.told().length === 12);
  assert.deepEqual(team.told(), numbered(12));
});

Deno.test("chats share no conversation, and get an answer only where it reaches no other", async () => {
  await using team = new Team();
  const { platform, me } = team;
  const [single, shared] = [["1"], ["2", "3"]].map((chats) =>
    platform.addChannel(me.id, { chats })
  );
  const bridge = await team.connect();
  for (const [channel, chat] of [[single, "1"], [shared, "2"], [shared, "3"], [shared, "2"]]) {
    await platform.sendFromChat(channel, chat, `from ${chat}`);
  }
  await until(() => bridge.seen("delivered").length === 4);
  assert.deepEqual(
    bridge.turns.map(({ conversation }) => conversation).sort(),
    [`${single}:1`, `${shared}:2`, `${shared}:2`, `${shared}:3`].map((key) => `channel:${key}`)
      .sort(),
  );
  assert.deepEqual(platform.chatMessages(single, "1"), ["re: from 1"]);
  assert.deepEqual([platform.chatMessages(shared, "2"), platform.chatMessages(shared, "3")], [
    [],
    [],
  ]);
});

Deno.test("the owner hears once that a channel needs push mode, whatever fails or restarts", async () => {
  await using team = new Team();
  const { platform, me } = team;
  const channel = platform.addChannel(me.id, { chats: ["1", "2"] });
  // The request after the first answer is the notice, and a proxy refuses it.
  const trap = platform.onNotify(() => {
    platform.inject({ proxy: 502, match: /notify/, times: 1 });
    trap[Symbol.dispose]();
  });
  for (const chat of ["1", "2"]) {
    const bridge = await team.connect();
    await platform.sendFromChat(channel, chat, "first");
    await platform.sendFromChat(channel, chat, "second");
    await until(() => bridge.seen("delivered").length === 2);
    await bridge.stop();
    assert.equal(bridge.seen("warning").filter((it) => /push mode/.test(it.message)).length, 1);
  }
  assert.equal(team.told().filter((text) => /needs push mode/.test(text)).length, 1);
});

for (const afterEffect of [false, true]) {
  const when = afterEffect ? "after" : "before";
  Deno.test(`that notice shows once if a crash comes just ${when} it`, async () => {
    await using team = new Team();
    const { platform, me } = team;
    const channel = platform.addChannel(me.id, { chats: ["1", "2"] });
    const trap = platform.onNotify(() => {
      platform.inject({ silent: true, afterEffect, match: /notify/, times: 1 });
      trap[Symbol.dispose]();
    });
    let notifies = 0;
    platform.onRequest(({ path }) => path.endsWith("/notify") && notifies++);
    const first = await team.connect();
    await platform.sendFromChat(channel, "1", "hi");
    await until(() => notifies === 2 && team.told().length === (afterEffect ? 2 : 1));
    await first.force();
    const second = await team.connect();
    await until(() => second.seen("delivered").length);
    assert.deepEqual(team.told().map((text) => /needs push mode/.test(text)), [false, true]);
  });
}

Deno.test("a chat's reply that a crash left unconfirmed is not sent again unasked", async () => {
  await using team = new Team();
  const { platform, me } = team;
  const channel = platform.addChannel(me.id, { chats: ["1"] });
  platform.inject({ match: /channels.*send/, silent: true, afterEffect: true, times: 1 });
  const first = await team.connect();
  await platform.sendFromChat(channel, "1", "hi");
  await until(() => platform.chatMessages(channel, "1").length);
  await first.force();
  const second = await team.connect();
  await until(() => second.seen("failed").length);
  assert.equal(second.seen("failed")[0].code, "unconfirmed");
  assert.deepEqual(platform.chatMessages(channel, "1"), ["re: hi"]);
  retryInbox(team.location);
  await until(() => platform.chatMessages(channel, "1").length === 2);
});

for (const fault of [undefined, { proxy: 504, afterEffect: true }]) {
  const title = `a crash just after ${fault ? "a doubtful" : "a confirmed"} reply to a chat`;
  Deno.test(`${title} does not repeat it`, async () => {
    await using team = new Team();
    const { platform, me } = team;
    const channelId = platform.addChannel(me.id, { chats: ["1"] });
    const client = new WorkspaceClient({
      apiUrl: platform.url,
      workspaceId: me.id,
      token: me.token,
    });
    const target = { channelId, entry: { content: null }, records: { update: Object.assign } };
    const reply = (text) =>
      replyToChat(client, target, text, new AbortController().signal).catch(({ code }) => code);
    if (fault) platform.inject({ ...fault, match: /channels.*send/, times: 1 });
    const outcome = fault && "unconfirmed";
    assert.deepEqual([await reply("Done"), await reply("Done")], [outcome, outcome]);
    await reply("Another text");
    assert.deepEqual(platform.chatMessages(channelId, "1"), ["Done", "Another text"]);
  });
}

Deno.test("a post that a crash left unconfirmed is not made again", async () => {
  await using team = new Team();
  const access = { apiUrl: team.platform.url, workspaceId: team.me.id, token: team.me.token };
  async function answer(_turn, { ledger, signal }) {
    const post = workspaceTools(access, undefined, { ledger }).find(({ name }) =>
      name.endsWith("to_user")
    );
    await post.call({ message: "Deploying", attachments: [] }, { signal });
    return "Done";
  }
  team.platform.inject({ match: /notify/, silent: true, afterEffect: true, times: 1 });
  const first = await team.connect({ answer });
  team.say("deploy");
  await until(() => team.told().length);
  await first.force();
  await team.connect({ answer });
  await until(() => team.states()[0] === "delivered");
  assert.deepEqual(team.told().map((text) => text.split("\n")[0]), ["Deploying", "Done"]);
});

Deno.test("a post whose failed try is slow to show in the log is not made again", async () => {
  await using team = new Team();
  const access = { apiUrl: team.platform.url, workspaceId: team.me.id, token: team.me.token };
  let late;
  async function answer(_turn, { ledger, signal }) {
    const { call } = workspaceTools(access, undefined, { ledger })
      .find(({ name }) => name.endsWith("to_user"));
    const post = () => call({ message: "Deploying", attachments: [] }, { signal });
    team.platform.inject({ match: /notify/, proxy: 504, times: 1 });
    await assert.rejects(post());
    // The proxy has given up, but the server is still at it.
    const row = { method: "notify", response_body: { result: "Deploying" } };
    late = team.platform.storeRow(team.me.id, row, { lateMs: 300 });
    assert.equal((await post()).status, "sent");
    return "Done";
  }
  await team.connect({ answer });
  team.say("deploy");
  await until(() => team.told().includes("Done"));
  await until(() => team.platform.rows(team.me.id).some(({ id }) => id === late.id));
  assert.deepEqual(team.told(), ["Deploying", "Done"]);
});

Deno.test("what the journal has dropped is gone from its files, which shrink", async () => {
  await using team = new Team();
  const bridge = await team.connect({
    answer: ({ text }) => text === "old" ? `${"y".repeat(300)}OLD-ANSWER` : "z".repeat(300),
  });
  team.say("old", { messageId: "old" });
  team.say(`${"x".repeat(2 ** 21)}PRIVATE`);
  team.say(`${"x".repeat(300)}PRIVATE`);
  for (const text of numbered(100)) team.say(text);
  await until(() => bridge.seen("delivered").length === 103);
  const stored = () =>
    [...Deno.readDirSync(team.stateDirectory)].filter(({ name }) => /sqlite(-wal)?$/.test(name))
      .map(({ name }) => Deno.readTextFileSync(join(team.stateDirectory, name))).join();
  await until(() => !/PRIVATE|OLD-ANSWER/.test(stored()));
  assert.ok(stored().length < 2 ** 19, `${stored().length} bytes`);
  assert.equal(showInbox(team.location, "old").answer_cut, true);
});

Deno.test("a conversation's next turn runs while its reply is on the way, but not far ahead", async () => {
  await using team = new Team();
  const fault = team.platform.inject({ match: /a2a$/, status: 503 });
  for (const text of numbered(10)) team.say(text, { from: team.peer.id });
  const bridge = await team.connect();
  await until(() => bridge.seen("retrying").length > 1 && bridge.turns.length >= 3);
  assert.equal(bridge.turns.length, 3);
  fault[Symbol.dispose]();
  await until(() => team.sent().length === 10);
  assert.deepEqual(team.sent().map(({ text }) => text), numbered(10, "re: "));
});

Deno.test("a peer's backlog leaves the user a share of the rate budget", async () => {
  await using team = new Team({ rateLimit: { limit: 100, windowMs: 300_000 } });
  for (const text of numbered(120)) team.say(text, { from: team.peer.id });
  const bridge = await team.connect({ intervalMs: 10 });
  await until(() => bridge.seen("rate_limited").length);
  team.say("hello");
  await until(() => team.told().length);
});

Deno.test("an early failure stops counting after a few successes", () => {
  const workload = new Workload();
  const rates = ["failed", "answered", "answered", "answered"].map((event, id) => {
    workload.observe({ event: "started", id, sender: "user", from: "" });
    workload.observe({ event, id, code: "timeout" });
    return workload.figures().error_rate;
  });
  assert.deepEqual(rates, [1, 1 / 2, 1 / 3, 0]);
});

Deno.test("an organisation's idle bridges stay under 300 requests in any minute", () => {
  const options = { apiUrl: "http://127.0.0.1", orgId: crypto.randomUUID() };
  const paces = numbered(200).map(() => new IdlePace(options));
  const start = performance.now();
  const times = paces.flatMap((pace) =>
    ["heartbeat", "safety poll"].map((chore) => pace.next(chore, 30_000) - start)
  );
  const busiest = Math.max(
    ...times.map((from) => times.filter((at) => at >= from && at < from + 60_000).length),
  );
  assert.ok(busiest < 300, `${busiest} a minute`);
  assert.ok(Math.max(...times) < 180_000);
});

Deno.test("a pushed message whose row came late does not run again in poll mode", async () => {
  await using team = new Team({ devMode: true });
  const push = { listen: { port: 0 }, publicUrl: "http://127.0.0.1:8000/a2a" };
  const first = await team.connect({ push });
  const body = JSON.stringify(messageRequest("deploy", "m-1"));
  const headers = { "content-type": "application/json" };
  await (await fetch(first.seen("connected")[0].listening, { method: "POST", headers, body }))
    .json();
  await first.stop();
  team.say("deploy", { messageId: "m-1", from: team.peer.id });
  team.say("next", { from: team.peer.id });
  const second = await team.connect();
  await until(() => team.sent().at(-1)?.text === "re: next");
  assert.deepEqual([first.texts(), second.texts()], [["deploy"], ["next"]]);
});
