/** Converting audio, beside sox where it is installed, and preparing text. */

import { clipsOf } from "../../lib/speech/clips.ts";
import { sentencesOf } from "../../lib/speech/sentences.ts";
import { decodeWav, MAX_WAV_BYTES, openWav } from "../../lib/speech/wav.ts";
import { sine, wavOf } from "../../tests/speech/sounds.ts";
import { systemProgram } from "../../tests/support/programs.ts";
import { medianMs, type Result } from "./measure.ts";

const ANSWER =
  "## Result\n\nDr. Lee ran **3.5** tests 🎉, see [the log](https://x.dev/a).\n- `a_b`\n";

function stereo48k(seconds: number): Uint8Array {
  return wavOf(sine(440, seconds * 96_000, 96_000), { rate: 48_000, channels: 2 });
}

/** sox's time includes starting it, reading the file and writing to a pipe. */
async function soxMs(wav: Uint8Array, runs: number): Promise<number | undefined> {
  const sox = systemProgram("sox");
  if (!sox) return undefined;
  const path = Deno.makeTempFileSync({ suffix: ".wav" });
  try {
    Deno.writeFileSync(path, wav);
    const args = [path, "-D", "-r", "16000", "-c", "1", "-t", "wav", "-"];
    return await medianMs(runs, () => new Deno.Command(sox, { args }).output());
  } finally {
    Deno.removeSync(path);
  }
}

export default async function* (): AsyncGenerator<Result> {
  const minute = stereo48k(60);
  const ours = await medianMs(5, () => decodeWav(minute));
  yield {
    measure: "Converting a minute of 48 kHz stereo (baseline: sox)",
    unit: "ms",
    ours,
    baseline: await soxMs(minute, 5),
    goal: { text: "under 1 s", met: ours < 1000 },
  };

  const largest = stereo48k(Math.floor(MAX_WAV_BYTES / 192_000));
  yield {
    measure: "First clip of a 100 MB file (baseline: sox converts it first)",
    unit: "ms",
    ours: await medianMs(5, () => clipsOf(openWav(largest)).next()),
    baseline: await soxMs(largest, 1),
  };

  const megabyte = ANSWER.repeat(1e6 / ANSWER.length);
  yield {
    measure: "A megabyte of Markdown to sentences",
    unit: "ms",
    ours: await medianMs(3, () => Array.fromAsync(sentencesOf(megabyte))),
  };
}
