import assert from "node:assert/strict";
import { until } from "../../support/waiting.ts";
import { agentOf, heldTts, outcome, relay } from "./raw.ts";

const ids = ({ events = [] }) => events.map(({ id }) => id);
const utterance = (sim) =>
  until(() => sim.events.findLast(({ type }) => type === "utterance")?.data);

Deno.test("each token has a cursor that only moves forward", async () => {
  await using sim = await relay();
  for (let count = 0; count < 60; count++) sim.emit("tap");
  const late = agentOf(sim.addAgent());
  assert.deepEqual(ids(await late.call("events")), []);
  const page = await sim.call("events");
  assert.deepEqual([page.events.length, page.next, page.more], [50, "e50", true]);
  assert.equal(ids(await sim.call("events?since=e0"))[0], "e1");
  assert.equal(ids(await sim.call("events"))[0], "e51");
  assert.equal((await sim.call("events?since=e999")).next, "e60");
  for (let count = 0; count < 200; count++) sim.emit("tap");
  assert.equal(ids(await sim.call("events?since=e0"))[0], "e61");
  sim.device.advance(24 * 3_600_000);
  assert.deepEqual(ids(await sim.call("events?since=e0")), []);
});

Deno.test("other replies carry unread events off, ten at a time", async () => {
  await using sim = await relay();
  for (let count = 0; count < 40; count++) sim.device.tap(0.25, 1);
  assert.equal(sim.events.length, 30);
  const reply = await sim.cmd("imu");
  assert.deepEqual([reply.events.length, reply.more_events, reply.events[0].data], [10, true, {
    x: 0.25,
    y: 1,
  }]);
  assert.equal(ids(await sim.cmd("nothing"))[0], "e11");
  assert.equal(ids(await sim.call("events"))[0], "e21");
});

Deno.test("an abandoned poll keeps its slot and swallows an event", async () => {
  await using sim = await relay();
  sim.inject({ match: "/events", effect: "drop_during", times: 2 });
  for (const _ of [1, 2]) await assert.rejects(sim.call("events?wait_s=25"));
  assert.deepEqual(outcome(await sim.call("events?wait_s=25")), [429, "too_many_polls"]);
  sim.emit("tap");
  assert.deepEqual(ids(await sim.call("events")), []);
  const poll = sim.call("events?wait_s=25&since=e1");
  await until(() => sim.waitingPolls === 1);
  sim.device.advance(25_000);
  assert.deepEqual(await poll, { http: 200, ok: true, events: [], next: "e1", more: false });
});

Deno.test("a shake starts a turn, which the first agent to answer owns", async () => {
  const heard = Promise.withResolvers<string>();
  await using sim = await relay({ stt: () => heard.promise });
  const rival = agentOf(sim.addAgent());
  sim.device.feedMicrophone(new Int16Array(8000).map((_, at) => at % 2 ? 5000 : -5000));
  sim.device.shake();
  assert.equal(sim.events[0].data.listening, true);
  assert.deepEqual(outcome(await sim.cmd("mood", { mood: "happy" })), [409, "human_speaking"]);
  heard.resolve("What time is it?");
  const { turn_id, text, trigger } = await utterance(sim);
  assert.deepEqual([turn_id, text, trigger], [
    sim.events[0].data.turn_id,
    "What time is it?",
    "shake",
  ]);

  sim.setDoNotDisturb(true);
  assert.equal((await sim.call("talk", { say: "Hi" })).error, "do_not_disturb");
  sim.personSays("Thanks");
  const { result } = await sim.call("talk", { say: "Noon.", in_reply_to: turn_id });
  assert.deepEqual([result.said, result.heard, result.status], ["Noon.", "Thanks", "done"]);
  const again = { say: "Me too", listen: false, in_reply_to: turn_id };
  assert.deepEqual(outcome(await rival.call("talk", again)), [409, "turn_claimed"]);
  sim.device.advance(60_000);
  assert.equal((await rival.call("talk", again)).result.reason, "spoken");
  assert.equal(sim.events.filter(({ type }) => type === "utterance").length, 1);
});

Deno.test("the relay fills a slow turn, and one reply may queue behind that", async () => {
  const { tts, release } = heldTts();
  await using sim = await relay({ tts });
  sim.startTurn("Hello");
  const { turn_id: in_reply_to, filler_in_ms } = await utterance(sim);
  sim.device.advance(filler_in_ms);
  assert.equal((await sim.cmd("quick", { id: "one_sec", in_reply_to })).result.skipped, "filled");
  const { job } = (await sim.cmd("say", { text: "Hi", in_reply_to })).result;
  assert.equal((await sim.job(job, 0)).status, "queued");
  assert.equal((await sim.cmd("say", { text: "More" })).error, "audio_busy");
  release();
  await sim.job(job);
  await sim.call("phrases", { phrases: [{ id: "mine", text: "Just a tick." }] });
  await sim.job((await sim.cmd("quick", { id: "mine" })).result.job);
  assert.deepEqual(sim.spoken.map(({ text }) => text), ["Hmm.", "Hi", "Just a tick."]);
});

Deno.test("what a talk heard goes to the inbox if nobody collects it", async () => {
  await using sim = await relay({ blockMs: 0 });
  sim.personSays("Anyone there?");
  assert.equal((await sim.call("talk", {})).http, 202);
  await until(() => sim.device.screen.mood === "thinking");
  sim.device.advance(5000);
  const { text, trigger } = await utterance(sim);
  assert.deepEqual([text, trigger], ["Anyone there?", "talk"]);
});

Deno.test("an ask ends with a tap or with nulls", async () => {
  await using sim = await relay();
  const options = ["Tea", { label: "Coffee", color: "amber" }];
  const asking = sim.call("ask", { options, title: "Drink?" });
  assert.equal((await until(() => sim.device.screen.prompt)).title, "Drink?");
  sim.answer("Coffee");
  const { result, events: [event] } = await asking;
  assert.deepEqual([result.answer, result.index], ["Coffee", 1]);
  assert.deepEqual(event.data, { job: result.job, index: 1, label: "Coffee" });

  const ignored = sim.call("ask", { options, timeout_s: 10 });
  await until(() => sim.device.screen.prompt);
  sim.device.advance(10_000);
  const { answer, index, reason } = (await ignored).result;
  assert.deepEqual([answer, index, reason, sim.device.screen.prompt], [
    null,
    null,
    "timeout",
    undefined,
  ]);
  for (const options of [[], ["a", "A"], ["é"], [..."abcdef"]]) {
    assert.equal((await sim.call("ask", { options })).error, "invalid_args");
  }
});
