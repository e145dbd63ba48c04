/**
 * `molty talk` as it is installed: the bundle, the built-in models and a person's recorded voice. It
 * needs scripts/install_test_models.sh, and Linux for the process's times.
 */

import { DENO_FLAGS } from "../../commands/deno_flags.ts";
import { openDevice } from "../../lib/device/open.ts";
import { type DeviceSim, startDeviceSim } from "../../lib/sim/device/mod.ts";
import { builtInSpeech } from "../../lib/speech/models/mod.ts";
import { sleep } from "../../lib/system/time.ts";
import { MODELS, RECORDINGS, recordings, type Sample } from "../../tests/speech/room.ts";
import { SYSTEM_PATH } from "../../tests/support/programs.ts";
import { Sandbox } from "../../tests/support/sandbox.ts";
import { until } from "../../tests/support/waiting.ts";
import { talking } from "../../tests/voice/fakes.ts";
import { bundle } from "../bundle.ts";
import { median, residentMegabytes, type Result } from "./measure.ts";

const FLITE = 'flite -voice rms -t "$(cat)" -o /dev/stdout';
const AGENT = ["--backend", "exec", "--backend-opt", "cmd=echo It is ten past three."];
const IDLE_MS = 15_000;
/** The simulator tells when the chunk with the last sample was complete: on average, half of one late. */
const HALF_CHUNK_MS = 25;

/** The time that a process has run for, which Linux counts in hundredths of a second. */
function cpuMs(pid: number): number {
  const { stdout } = new Deno.Command("cat", { args: [`/proc/${pid}/stat`] }).outputSync();
  const fields = new TextDecoder().decode(stdout).split(") ").at(-1)!.split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** Waits for the models to finish loading and being optimised. */
async function settled(pid: number): Promise<void> {
  for (let before = -Infinity; cpuMs(pid) - before > 100; await sleep(500)) before = cpuMs(pid);
}

async function firstSoundMs(sim: DeviceSim, questions: Sample[]): Promise<number> {
  const times = [];
  for (const { samples, end_ms } of questions) {
    await until(() => sim.microphoneOpen && sim.screen.mood === "listening");
    const count = sim.clips.length;
    const endedAt = await sim.feedMicrophone(samples) - (samples.length / 16 - end_ms) -
      HALF_CHUNK_MS;
    times.push((await until(() => sim.clips[count]))!.startedAt - endedAt);
  }
  return median(times);
}

/** From a person's first sound to the end of Molty's. A browser adds its own buffers to this. */
async function cutOffMs(questions: Sample[]): Promise<number> {
  await using sim = await startDeviceSim({ duplex: true });
  using speech = builtInSpeech({ MOLTY_MODELS: MODELS!, PATH: SYSTEM_PATH }, {
    preferInstalled: true,
  });
  await using device = await openDevice({ url: sim.url, duplex: sim, ...speech });
  await using _ = talking(
    { device },
    () => "This is an answer that takes a few seconds to say aloud.",
  );
  sim.feedMicrophone(questions[0]!.samples);
  const times = [];
  for (const [index, { samples, start_ms }] of questions.entries()) {
    const clip = (await until(() => sim.clips[index]))!;
    await sleep(500);
    const beganAt = await sim.feedMicrophone(samples) - samples.length / 16 + start_ms -
      HALF_CHUNK_MS;
    times.push(clip.endsAt - beganAt);
  }
  return median(times);
}

function atMost(measure: string, unit: string, ours: number, most: number): Result {
  return { measure, unit, ours, goal: { text: `${most} ${unit}`, met: ours <= most } };
}

export default async function* (): AsyncGenerator<Result> {
  if (!MODELS || !RECORDINGS) return;
  await using sandbox = new Sandbox({ MOLTY_MODELS: MODELS });
  const molty = [
    "run",
    "-q",
    "--no-config",
    ...DENO_FLAGS,
    await bundle(`${sandbox.root}/bundle`),
    "molty",
  ];
  const questions = recordings().filter(({ file }) => file.includes("ask_"));
  let memory = 0;
  for (const [voice, flags] of [["flite", ["--tts-cmd", FLITE]], ["Piper", []]] as const) {
    await using sim = await startDeviceSim();
    const startedAt = performance.now();
    const args = [...molty, "--device", sim.url, "talk", ...AGENT, ...flags];
    const talk = sandbox.spawn(Deno.execPath(), args, { input: null });
    const { pid } = talk.process;
    await until(() => talk.stderr.includes("Listening"));
    yield atMost(`Start to listening, with ${voice}`, "ms", performance.now() - startedAt, 3000);
    // The models are still loading, and this question waits for them.
    await firstSoundMs(sim, questions.slice(0, 1));
    yield {
      measure: `Start to the answer of a question asked at once, with ${voice}`,
      unit: "ms",
      ours: performance.now() - startedAt,
    };
    await settled(pid);
    const ms = await firstSoundMs(sim, questions);
    yield atMost(
      `End of speech to first sound, ${voice}`,
      "ms",
      ms,
      voice === "flite" ? 900 : 1100,
    );
    if (voice === "flite") {
      await until(() => sim.screen.mood === "listening");
      await settled(pid);
      const before = cpuMs(pid);
      await sleep(IDLE_MS);
      yield atMost(
        "CPU while waiting in a quiet room",
        "%",
        100 * (cpuMs(pid) - before) / IDLE_MS,
        3,
      );
      yield atMost("Memory before the voice", "MB", memory = await residentMegabytes(pid), 700);
    } else {
      yield {
        measure: "Memory that Piper adds",
        unit: "MB",
        ours: await residentMegabytes(pid) - memory,
      };
    }
    await talk.stop("SIGINT");
  }
  yield atMost(
    "Speaking over the virtual Molty to its silence",
    "ms",
    await cutOffMs(questions.slice(-3)),
    300,
  );
}
