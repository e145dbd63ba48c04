// Drives the simulated device with a voice and moods of your own.
// deno run --allow-net=127.0.0.1 examples/desk_beeper.ts
// deno-lint-ignore-file no-console

import { encodeWav, openDevice, standardMoods, type Tts } from "@molkit/molkit";
import { startDeviceSim } from "@molkit/molkit/sim";

/** Beeps for 10 ms a letter. */
const tts: Tts = {
  synthesize(text) {
    const samples = Int16Array.from(
      { length: text.length * 160 },
      (_, n) => 8000 * Math.sin(n / 4),
    );
    return Promise.resolve(encodeWav(samples));
  },
};

await using sim = await startDeviceSim();
await using molty = await openDevice({
  url: sim.url,
  tts,
  moods: (mood, firmware) => standardMoods(mood === "sleepy" ? "idle" : mood, firmware),
});

await molty.mood({ mood: "happy" });
const { duration_ms } = await molty.say({ text: "The build is green." });
console.log(`Spoke for ${duration_ms} ms`);
await molty.show({ text: "All tests pass" });
