import assert from "node:assert/strict";
import * as fc from "fast-check";
import { splitPlain } from "../../lib/device/relay/relay_speech.ts";
import { programCommand } from "../support/sandbox.ts";
import { until } from "../support/waiting.ts";
import { jsonLines, relayDesk } from "./support.ts";

Deno.test("every verb works through the relay, with its results", async () => {
  await using at = await relayDesk();
  const { device } = at.sim;
  const keys = async (...args) => Object.keys(await at.json(args));
  assert.deepEqual(await keys("mood", "happy"), []);
  device.advance(60_000);
  assert.equal(device.screen.mood, "happy");
  assert.deepEqual(await keys("show", "Hi", "--wpm", "500"), []);
  assert.partialDeepStrictEqual(device.screen, { text: "Hi", wpm: 500 });
  assert.deepEqual(await keys("volume", "7"), []);
  assert.equal(device.volume, 7);
  assert.deepEqual(await keys("say", "**Hi**", "--tts-cmd", "false"), ["ms", "text", "timings"]);
  assert.equal(at.sim.spoken[0].text, "Hi");
  assert.deepEqual(await keys("imu"), ["ax", "ay", "az", "gx", "gy", "gz", "ms"]);
  assert.deepEqual(await keys("log"), ["next", "text"]);
  assert.equal((await at.json(["diag", "--timeline", "3"])).timeline.length, 3);
  const { available } = await at.json(["creature"]);
  assert.equal((await at.json(["creature", available[1]])).current, available[1]);
  at.sim.personSays("hello", "");
  assert.partialDeepStrictEqual(await at.json(["listen"]), { text: "hello", silent: false });
  assert.equal((await at.json(["listen", "--ms", "30000"])).silent, true);
  for (
    const args of [["say", "--wav", "a.wav"], ["listen", "--out", "a.wav"], ["listen", "--force"]]
  ) {
    assert.equal((await at.json(args)).code, "unsupported");
  }
});

Deno.test("the earliest relay works, without being polled in a busy loop", async () => {
  await using at = await relayDesk({
    earliest: true,
    timeScale: 0.3,
    device: { firmware: "fluid-1" },
  });
  await at.device.mood({ mood: "happy" });
  assert.equal(at.sim.device.screen.mood, "happy");
  assert.equal(
    (await at.device.say({ text: "Hello there, old relay." })).text,
    "Hello there, old relay.",
  );
  const polls = at.sim.requests.filter(({ path }) => path.includes("/jobs/"));
  assert(polls.length > 0 && polls.length < 20);
  await assert.rejects(at.device.talk({ say: "Hi" }), { code: "unsupported" });
});

Deno.test("failures keep the relay's code, and no command is sent twice", async () => {
  await using at = await relayDesk();
  await at.device.status();
  at.sim.inject({ effect: "drop_after" });
  await assert.rejects(at.device.say({ text: "Once." }), { code: "connection_lost" });
  assert.equal(at.sim.spoken.length, 1);
  at.sim.failNextJob("tts_timeout");
  const { job } = await at.device.say({ text: "Hi" }, { detach: true });
  await assert.rejects(at.device.wait({ job }), { code: "tts_timeout", details: { job } });
  at.sim.inject({ effect: { status: 500, body: `echo ${at.sim.link.agent_token}` } });
  await assert.rejects(at.device.imu(), { message: "The relay answered HTTP 500: echo [token]" });
  at.sim.inject({ effect: { body: { ok: false, code: 4401 } } });
  await assert.rejects(at.device.imu(), { code: "unauthorized" });
  at.sim.setLink("offline");
  assert.equal((await at.json(["status"])).code, "device_offline");
  assert.equal((await at.json(["events", "--token", "wrong"])).code, "unauthorized");
});

Deno.test("a failure while waiting names the job", async () => {
  await using at = await relayDesk({ timeScale: 1, blockMs: 10 });
  const saying = at.start(["--json", "say", "word ".repeat(300)]);
  await until(() => at.sim.requests.length === 2);
  const { code, job } = JSON.parse((await saying.stop("SIGINT")).stdout);
  assert.deepEqual([code, `/v1/jobs/${job}`], ["cancelled", at.sim.requests[1].path]);
});

Deno.test("a long detached text is one job to its caller", async () => {
  await using at = await relayDesk();
  const text = "Here is one more sentence. ".repeat(400).trim();
  const { job } = await at.device.say({ text }, { detach: true });
  await at.device.settled();
  assert.equal((await at.device.wait({ job })).text, text);
  at.sim.personSays("heard");
  assert.equal((await at.device.wait(await at.device.listen({}, { detach: true }))).text, "heard");
});

Deno.test("events come once and in order through lost replies and an outage", async () => {
  await using at = await relayDesk();
  const reading = at.start(["events"]);
  const ids = [];
  const emit = (count) => {
    for (let n = 0; n < count; n++) ids.push(at.sim.emit("tap", { n }).id);
  };
  const caughtUp = () => until(() => jsonLines(reading.stdout).length >= ids.length);
  await until(() => at.sim.waitingPolls);
  at.sim.inject({ match: "/events", effect: "drop_after", times: 2 });
  emit(120);
  await caughtUp();
  await at.sim.goDown();
  emit(3);
  await at.sim.comeBack();
  await at.device.status();
  await caughtUp();
  const { code, stdout } = await reading.stop("SIGINT");
  assert.equal(code, 0);
  assert.deepEqual(jsonLines(stdout).map(({ id }) => id), ids);
});

Deno.test("an event that a closed pipe could not take stays unread", async () => {
  await using at = await relayDesk();
  const { command, args } = programCommand("molty");
  at.sim.emit("first");
  const piped = at.sandbox.spawn("/bin/sh", [
    "-c",
    '"$@" events | { head -n 1; exec <&-; echo gone; }',
    "sh",
    command,
    ...args,
  ]);
  await until(() => piped.stdout.includes("gone"));
  at.sim.emit("second");
  await piped.finished;
  assert.equal((await at.json(["events", "--n", "1"])).type, "second");
});

Deno.test("events from now skip the backlog, and leave it unread", async () => {
  await using at = await relayDesk();
  at.sim.emit("old");
  await at.device.status();
  const fresh = Array.fromAsync(at.device.events({ from: "now", n: 1 }));
  await until(() => at.sim.waitingPolls);
  at.sim.emit("new");
  assert.equal((await fresh)[0].type, "new");
  const unread = await Array.fromAsync(at.device.events({ n: 2 }));
  assert.deepEqual(unread.map(({ type }) => type), ["old", "new"]);
});

Deno.test("--exec gets each event as data and no token, and may fail", async () => {
  await using at = await relayDesk();
  const events = [1, 2].map(() => at.sim.emit("utterance", { text: "$(touch x) \x1b[2J" }));
  const hook = 'cat; echo "$MOLTY_EVENT_ID $MOLTY_EVENT_TYPE token=$MOLTY_TOKEN" >&2; exit 4';
  const env = { MOLTY_TOKEN: at.sim.link.agent_token };
  const { code, stdout, stderr } = await at.run(["events", "--n", "2", "--exec", hook], { env });
  assert.equal(code, 0);
  assert.deepEqual(jsonLines(stdout), events);
  const expected = (event) =>
    `${JSON.stringify(event)}\n${event.id} utterance token=\nmolty: --exec exited with status 4\n`;
  assert.equal(stderr, events.map(expected).join(""));
});

Deno.test("a turn is covered by a quick phrase and answered once", async () => {
  await using at = await relayDesk();
  await at.device.mood({ mood: "happy" });
  await until(() => at.sim.device.screen.mood === "happy");
  {
    await using conversation = at.device.converse();
    await conversation.face("thinking");
    assert.equal(at.sim.device.screen.mood, "thinking");
  }
  assert.equal(at.sim.device.screen.mood, "happy");

  at.sim.startTurn("what time is it");
  const turn =
    (await until(() => at.sim.events.find(({ type }) => type === "utterance"))).data.turn_id;
  await at.device.quick({ id: "one_sec", in_reply_to: turn });
  async function* answer() {
    yield "It is noon. ";
    await until(() => at.sim.spoken.length === 2);
    yield "Time for [lunch]. Enjoy it.";
  }
  await using conversation = at.device.converse();
  const { text } = await conversation.speak(answer(), { inReplyTo: turn });
  assert.equal(text, "It is noon. Time for [lunch]. Enjoy it.");
  assert.deepEqual(at.sim.spoken.slice(1).filter(({ inReplyTo }) => inReplyTo).length, 1);
});

Deno.test("any text splits into pieces that the relay takes, with nothing lost", async () => {
  const part = fc.oneof(
    fc.constantFrom("[", "]", ". ", " ", "。", "😀"),
    fc.stringMatching(/^[a-zé]{1,40}$/),
  );
  const run = fc.tuple(part, fc.integer({ min: 1, max: 900 })).map(([text, times]) =>
    text.repeat(times)
  );
  await fc.assert(
    fc.property(fc.array(run, { maxLength: 8 }), (runs) => {
      const text = runs.join("");
      const pieces = splitPlain(text);
      for (const piece of pieces) {
        assert(piece && piece.isWellFormed() && new TextEncoder().encode(piece).length <= 4096);
        assert(!/(?<!\\)[[\]]|\\$/.test(piece));
      }
      assert.equal(pieces.join("").replace(/[\s\\]/g, ""), text.replace(/\s/g, ""));
    }),
    { seed: 3, numRuns: 200 },
  );
});

Deno.test("with a link that the Go program made, a lost first reply loses no event", async () => {
  for (const lost of ["/cmd", "/events"]) {
    await using at = await relayDesk();
    const { id } = at.sim.emit("tap");
    at.sim.inject({ match: lost, effect: "drop_after" });
    if (lost === "/cmd") await assert.rejects(at.device.status(), { code: "connection_lost" });
    const reading = at.start(["events", "--n", "1"]);
    await until(() => reading.stdout || at.sim.waitingPolls);
    assert.deepEqual(jsonLines(reading.stdout).map(({ id }) => id), [id]);
  }
});

Deno.test("a lost reply does not bring back what was known to have been read", async () => {
  await using at = await relayDesk();
  at.sim.emit("read", {}, 600_000);
  const { relay, device_id, agent_token } = at.sim.link;
  const headers = { authorization: `Bearer ${agent_token}` };
  await (await fetch(`${relay}/v1/devices/${device_id}/events`, { headers })).json();
  await at.device.status();
  at.sim.emit("unread");
  at.sim.inject({ effect: "drop_after" });
  await assert.rejects(at.device.status(), { code: "connection_lost" });
  assert.equal((await at.json(["events", "--n", "1"])).type, "unread");
});
