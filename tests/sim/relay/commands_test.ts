import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseScript } from "../../../lib/sim/relay/cues.ts";
import { until } from "../../support/waiting.ts";
import { tone } from "../device/raw.ts";
import { agentOf, heldTts, outcome, relay } from "./raw.ts";

Deno.test("pairing shows a code, and hands the token out once", async () => {
  await using sim = await relay();
  const { device_id } = sim.link;
  const pair = (fields) => sim.call("/v1/pair", { device_id, wait_s: 0, ...fields });
  const begin = (fields = {}) => pair({ link_code: sim.linkCode, agent_name: "Ada", ...fields });
  assert.deepEqual(outcome(await begin({ link_code: "OOOOOOOO" })), [403, "bad_link_code"]);
  const used = sim.linkCode;
  assert.equal((await (await fetch(`${sim.device.url}/api/link`)).json()).link_code, used);
  const { http, pair_id, code } = await begin();
  assert.equal(http, 202);
  assert.deepEqual(sim.device.screen.prompt, { kind: "pair", agentName: "Ada", code });
  assert.deepEqual(outcome(await begin()), [409, "pair_busy"]);
  assert.deepEqual(outcome(await sim.cmd("mood", { mood: "happy" })), [502, "busy"]);
  sim.approvePairing();
  const { agent_token } = await pair({ pair_id, wait_s: 120 });
  assert.match(agent_token, /^molty-[a-z2-9]{10}\.[\w-]{43}$/);
  assert.deepEqual(outcome(await pair({ pair_id })), [404, "not_found"]);
  assert.notEqual(sim.linkCode, used);

  const agent = agentOf({ ...sim.link, agent_token });
  assert.deepEqual((await agent.call("/v1/token", undefined, "DELETE")).result, { revoked: true });
  assert.deepEqual(outcome(await agent.cmd("status")), [401, "unauthorized"]);

  sim.rejectPairing();
  assert.deepEqual(outcome(await begin({ wait_s: 120 })), [403, "rejected"]);
  const ignored = await begin();
  sim.device.advance(120_000);
  assert.deepEqual(outcome(await pair({ pair_id: ignored.pair_id })), [408, "timeout"]);
});

Deno.test("failures have real statuses", async () => {
  await using sim = await relay({ device: { imu: false, firmware: "fluid-2" } });
  for (
    const [reply, ...expected] of [
      [await sim.call("/v1/devices/nope/cmd", {}), 404, "not_found"],
      [await sim.call("/v1/devices/molty-aaaaaaaaaa/cmd", {}), 401, "unauthorized"],
      [await sim.call("cmd"), 405, "method_not_allowed"],
      [await sim.call("cmd", []), 400, "bad_request"],
      [await sim.cmd("show", { text: "x".repeat(70_000) }), 413, "too_large"],
      [await sim.cmd("constructor"), 400, "unknown_command"],
      [await sim.cmd("mood", { mood: "happy", extra: 1 }), 400, "invalid_args"],
      [await sim.cmd("mood", { mood: "happy", hold_s: null }), 400, "invalid_args"],
      [await sim.cmd("say", { text: "é".repeat(2049) }), 400, "invalid_args"],
      [await sim.cmd("say", { text: "[happy] [nod]" }), 400, "invalid_args"],
      [await sim.cmd("state", { state: "text" }), 400, "invalid_args"],
      [await sim.cmd("listen", { ms: 10_001 }), 400, "invalid_args"],
      [await sim.cmd("imu"), 409, "unsupported"],
      [await sim.cmd("act", { action: "nod" }), 409, "firmware_too_old"],
    ]
  ) assert.deepEqual(outcome(reply), expected);
  await assert.rejects(relay({ device: { firmware: "legacy" } }), { code: "usage" });
});

Deno.test("commands reach the device", async () => {
  await using sim = await relay();
  assert.deepEqual(await sim.cmd("mood", { mood: "sleepy" }), { http: 200, ok: true, result: {} });
  await sim.cmd("state", { state: { state: "text", text: "naïve", hold: true } });
  await sim.cmd("volume", { volume: 4 });
  await sim.cmd("creature.select", { id: "cat" });
  assert.deepEqual([sim.device.screen.mood, sim.device.volume], ["sleepy", 4]);
  const { result } = await sim.cmd("status");
  assert.deepEqual([result.text, result.relay.online], ["naïve", true]);
  assert.equal((await sim.cmd("creature.list")).result.current, "cat");
  assert.match((await sim.cmd("log")).result.text, /^0 .* boot/);
  assert.equal((await sim.cmd("diag", { timeline: 3 })).result.timeline.length, 3);
});

Deno.test("one job runs at a time, and a poll returns as it ends", async () => {
  const { tts, release } = heldTts();
  await using sim = await relay({ tts, blockMs: 1 });
  const { http, result: { job, ...rest } } = await sim.cmd("say", { text: "Hi" }, true);
  assert.deepEqual([http, rest], [202, { status: "pending", state: "running" }]);
  assert.deepEqual(await sim.job(job, 0), { http: 200, job, kind: "say", status: "running" });
  assert.deepEqual(outcome(await sim.cmd("listen")), [409, "audio_busy"]);
  assert.equal(
    (await (await fetch(`${sim.device.url}/api/audio/tone`)).json()).error,
    "play_failed",
  );
  sim.setLink("reconnecting");
  release();
  assert.equal((await sim.job(job, 0)).status, "reconnecting");
  const poll = sim.job(job);
  sim.setLink("online");
  assert.deepEqual((await poll).result, { ms: 10, text: "Hi", timings: {} });
  sim.device.advance(15 * 60_000);
  assert.deepEqual(outcome(await sim.job(job)), [404, "not_found"]);
});

Deno.test("a failed job is HTTP 200, unless it was waited for", async () => {
  await using sim = await relay({ tts: heldTts().tts });
  sim.failNextJob("tts_timeout");
  assert.deepEqual(outcome(await sim.cmd("say", { text: "Hi" }, true)), [502, "tts_timeout"]);
  const { job } = (await sim.cmd("say", { text: "Hi" })).result;
  sim.setLink("offline");
  assert.deepEqual(outcome(await sim.job(job)), [200, "device_offline"]);
  assert.deepEqual(outcome(await sim.cmd("status")), [409, "device_offline"]);
  sim.setLink("stalled");
  assert.deepEqual(outcome(await sim.cmd("volume", { volume: 2 })), [504, "device_timeout"]);
  assert.equal(sim.device.volume, 2);
});

Deno.test("cues are performed, unknown ones vanish, and speech ends in idle", async () => {
  const asked = [];
  await using sim = await relay({ tts: (text) => Promise.resolve(asked.push(text) && tone(10)) });
  await sim.cmd("mood", { mood: "sleepy" });
  await sim.cmd("say", { text: "See a[0]. [happy] It is \\[fine\\]." }, true);
  assert.deepEqual(asked, ["See a.", "It is [fine]."]);
  assert.deepEqual(sim.device.clips.map(({ mood }) => mood), ["speaking", "happy"]);
  assert.deepEqual([sim.spoken[0].cues, sim.device.screen.mood], [["happy"], "idle"]);
  assert.throws(() => parseScript(`a${"[x]".repeat(17)}`), /at most 16/);
  await fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom("[", "]", "nod", "é"), minLength: 1 }),
      (text) => {
        assert.equal(parseScript(text.replace(/[[\]]/g, "\\$&")).text, text);
      },
    ),
    { seed: 1 },
  );
});

Deno.test("a listen ends with the speaker, at its ceiling, or in silence", async () => {
  await using sim = await relay({ stt: ({ length }) => Promise.resolve(`${length / 16} ms`) });
  const listen = async (args = {}) => {
    const { text, reason } = (await sim.cmd("listen", args, true)).result;
    return [text, reason];
  };
  sim.device.feedMicrophone(tone(1000));
  assert.deepEqual(await listen(), ["2000 ms", "silence"]);
  sim.device.feedMicrophone(tone(1000));
  assert.deepEqual(await listen({ ms: 3000, vad: false }), ["3000 ms", "max"]);
  assert.deepEqual(await listen(), ["", "no_speech"]);
  sim.personSays("", "second");
  assert.deepEqual([await listen(), await listen()], [["", "no_speech"], ["second", "silence"]]);
});

Deno.test("the earliest relay has four routes and never waits", async () => {
  await using sim = await relay({ earliest: true });
  for (
    const reply of [
      await sim.call("events"),
      await sim.call("talk", {}),
      await sim.call("/v1/health"),
    ]
  ) {
    assert.equal(reply.http, 404);
  }
  sim.device.tap();
  const { result, events } = await sim.cmd("say", { text: "Hi" }, true);
  assert.deepEqual([Object.keys(result), events], [["job"], undefined]);
  await until(async () => (await sim.job(result.job)).status === "done");
});
