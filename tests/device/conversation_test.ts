import assert from "node:assert/strict";
import { until } from "../support/waiting.ts";
import { desk, STATE, voiced } from "./support.ts";

const stt = { transcribe: () => Promise.resolve("hello") };

for (const firmware of ["fluid", "legacy"]) {
  Deno.test(`${firmware}: steps share one restoration`, async () => {
    await using at = await desk({ firmware }, { stt });
    await at.device.mood({ mood: "surprised" });
    await until(() => at.sim.screen.mood === "surprised");
    const seen = [];
    {
      await using conversation = at.device.converse();
      for (const _ of [1, 2]) {
        at.sim.feedMicrophone(voiced(500));
        const note = () => seen.push(at.sim.screen.mood);
        assert.equal((await conversation.listen({ onListening: note })).text, "hello");
        await until(() => at.sim.screen.mood === "thinking");
        await conversation.speak("Hi.", { onClip: note });
        note();
      }
    }
    assert.deepEqual(seen, [
      "listening",
      "speaking",
      "speaking",
      "listening",
      "speaking",
      "speaking",
    ]);
    assert.equal(at.sim.screen.mood, "surprised");
    assert.equal(at.sent().filter((line) => line === `GET ${STATE}`).length, 2);
  });
}

Deno.test("streamed text is spoken before it ends, and stops between clips", async () => {
  await using at = await desk();
  await using conversation = at.device.converse();
  async function* answer() {
    yield "The first is here. ";
    await until(() => at.sim.clips.length === 1);
    yield "Then the second. And a third. ";
  }
  const stop = new AbortController();
  using _ = at.sim.onClip(() => at.sim.clips.length === 2 && stop.abort());
  await assert.rejects(conversation.speak(answer(), stop), { name: "AbortError" });
  assert.equal(at.sim.clips.length, 2);
  assert.equal((await conversation.speak("🎉")).ms, 0);
});

Deno.test("endless listening lets another process in, and keeps the mood that it set", async () => {
  await using at = await desk({}, { stt });
  {
    await using conversation = at.device.converse();
    const listening = conversation.listen({ noSpeechMs: Infinity });
    await until(() => at.sim.microphoneOpen);
    await at.json(["mood", "happy"]);
    await until(() => at.sim.microphoneOpen && at.sim.screen.mood === "listening");
    at.sim.feedMicrophone(voiced(500));
    assert.equal((await listening).text, "hello");
  }
  assert.equal(at.sim.screen.mood, "happy");
});

Deno.test("a conversation goes on after the device was away", async () => {
  await using at = await desk();
  await using conversation = at.device.converse();
  await conversation.face("thinking");
  await at.sim.goDown();
  await assert.rejects(conversation.speak("Hi."));
  await at.sim.comeBack();
  assert.equal((await conversation.speak("Hi.")).ms, 100);
});

Deno.test("a borrowed face is renewed before it lapses", async () => {
  await using at = await desk();
  await using conversation = at.device.converse();
  await conversation.face("thinking");
  at.sent();
  await until(() => at.sim.requests[0]?.body);
  assert.deepEqual(JSON.parse(at.sim.requests[0].body), { mood: "thinking", hold_s: 15 });
});
