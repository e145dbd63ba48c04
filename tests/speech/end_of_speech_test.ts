import assert from "node:assert/strict";
import * as fc from "fast-check";
import { durationMs } from "../../lib/speech/audio.ts";
import { EndOfSpeech, type EndOfSpeechOptions } from "../../lib/speech/end_of_speech.ts";
import { installedTts } from "../../lib/speech/engines.ts";
import { decodeWav } from "../../lib/speech/wav.ts";
import { systemProgram } from "../support/programs.ts";
import { joined, noise, quiet, SEEDED, sine } from "./sounds.ts";

const ENGINES = systemProgram("flite") && systemProgram("espeak-ng");
const syllable = (ms: number) => sine(150, ms * 16, 16000, 0.2);

function hear(samples: Int16Array, options: EndOfSpeechOptions = {}, chunk = 320) {
  const detector = new EndOfSpeech(options);
  let reason;
  let at = 0;
  for (; at < samples.length && !reason; at += chunk) {
    reason = detector.push(samples.subarray(at, at + chunk));
  }
  return { reason, atMs: at / 16, keptMs: durationMs(detector.recording()) };
}

function inRoom(sound: Int16Array, db: number, gain = 1) {
  return noise(Math.ceil(sound.length / 16), db).map((hiss, i) => hiss + (sound[i] ?? 0) * gain);
}

Deno.test("an utterance ends after the closing silence, and not at a shorter pause", async () => {
  const sound = joined(quiet(2000), syllable(400), quiet(600), syllable(400), quiet(3000));
  assert.deepEqual(hear(inRoom(sound, -55)), { reason: "silence", atMs: 4100, keptMs: 2500 });
  assert.equal(hear(sound, { closingSilenceMs: 300 }).atMs, 2700);
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 9000 }), (chunk) => {
      assert.equal(hear(sound, {}, chunk).keptMs, 2500);
    }),
    { ...SEEDED, numRuns: 10 },
  );
});

Deno.test("speech that is under way at the first sample is heard whole", () => {
  assert.deepEqual(
    hear(joined(syllable(1000), quiet(2000))),
    { reason: "silence", atMs: 1700, keptMs: 1700 },
  );
});

Deno.test("silence and noise are not speech", () => {
  const sounds = {
    zeros: quiet(6000),
    fan: noise(6000, -30),
    hiss: joined(quiet(1000), noise(900, -20), quiet(4100)),
    rumble: joined(quiet(1000), noise(900, -25, 0.98), quiet(4100)),
    typing: joined(...Array(40).fill(joined(quiet(120), sine(300, 480)))),
    hum: joined(noise(500, -58), sine(100, 5500 * 16, 16000, 0.05)),
  };
  for (const [name, sound] of Object.entries(sounds)) {
    assert.equal(hear(sound, { noSpeechMs: 5000 }).reason, "no_speech", name);
  }
});

Deno.test("waiting keeps three seconds, and talking stops at the limit", () => {
  assert.deepEqual(
    hear(noise(60_000, -55), { noSpeechMs: Infinity }),
    { reason: undefined, atMs: 60_000, keptMs: 3000 },
  );
  const chatter = joined(...Array(30).fill(joined(quiet(100), syllable(300))));
  assert.deepEqual(hear(chatter, { maxSpeechMs: 5000 }), {
    reason: "max",
    atMs: 5000,
    keptMs: 5000,
  });
});

Deno.test("real voices are heard to their end, near and far", { ignore: !ENGINES }, async () => {
  const long =
    "Well, I was wondering whether you could tell me, roughly, what time it is in Paris.";
  for (const program of ["flite", "espeak-ng"] as const) {
    const tts = installedTts({ PATH: Deno.env.get("PATH")! }, [program]);
    for (const text of ["yes", "no", "stop", "six", long]) {
      const voice = decodeWav(await tts.synthesize(text, {}));
      for (const [roomDb, gain] of [[-62, 1], [-50, 0.2], [-40, 1]]) {
        const heard = hear(inRoom(joined(quiet(1000), voice, quiet(2000)), roomDb!, gain));
        const late = heard.atMs - 1000 - durationMs(voice);
        const what = `${program}, ${text}, ${roomDb}: ${JSON.stringify(heard)}`;
        assert.ok(heard.reason === "silence" && late > 0 && late <= 720, what);
        assert.ok(heard.atMs - heard.keptMs <= 1100, what);
      }
    }
  }
});
