/** `molty` beside a baseline that works as the Go program does. Needs `flite`. */

import { join } from "node:path";
import { openDevice } from "../../lib/device/open.ts";
import { type DeviceSim, startDeviceSim } from "../../lib/sim/device/mod.ts";
import { startRelaySim } from "../../lib/sim/relay/mod.ts";
import { commandTts } from "../../lib/speech/engines.ts";
import { sentencesOf } from "../../lib/speech/sentences.ts";
import { decodeWav, encodeWav } from "../../lib/speech/wav.ts";
import { programCommand, Sandbox } from "../../tests/support/sandbox.ts";
import { bundle } from "../bundle.ts";
import { runEngine, sayAllAtOnce, sayByPolling } from "./device_baseline.ts";
import { elapsedMs, inTurns, medianMs, type Result } from "./measure.ts";

const FLITE = 'flite -voice rms -t "$(cat)" -o /dev/stdout';
const BASELINE = join(import.meta.dirname!, "device_baseline.ts");

const PROSE = `The nightly build finished at six and all but two tests passed. Both failures are in
the payment module, where a recent change altered how refunds are rounded. I traced the first one to
a fixture that still expects the old total. The second looks like a real fault, because a refund of
half a cent is now paid twice. I have prepared a fix and added a test that covers the case. It is
waiting for your review on the release branch. Meanwhile the staging server is running the previous
version, so customers are not affected. Your first meeting today is at ten with the design team, and
they would like to hear about the new settings page. The weather will stay dry until the evening,
when light rain is likely. Remember to take an umbrella if you plan to walk home. Tell me when you
want the full report read aloud.`.replaceAll("\n", " ");

function words(count: number): string {
  const all = PROSE.split(" ");
  return Array.from({ length: count }, (_, index) => all[index % all.length]).join(" ");
}

/** From the start of `speak` to the first sample on the speaker. It is then told to stop. */
async function firstSoundMs(
  sim: DeviceSim,
  speak: (heard: AbortSignal) => Promise<unknown>,
): Promise<number> {
  const heard = new AbortController();
  let soundAt: number | undefined;
  using _ = sim.onClip(({ startedAt }) => {
    soundAt ??= startedAt;
    heard.abort();
  });
  const start = performance.now();
  const outcome = await speak(heard.signal).catch((error) => error);
  if (soundAt === undefined) throw new Error("Nothing was played", { cause: outcome });
  return soundAt - start;
}

async function* fromProcessStart(sim: DeviceSim): AsyncGenerator<Result> {
  await using sandbox = new Sandbox({ MOLTY_URL: sim.url });
  const { command, args } = programCommand("molty");
  const start = (args: string[]) => () =>
    firstSoundMs(sim, (heard) => {
      const running = sandbox.spawn(command, args);
      heard.onabort = () => running.stop("SIGINT");
      return running.finished;
    });
  const bundled = args.with(-2, await bundle(join(sandbox.root, "bundle")));
  const say = (lead: string[], count: number) =>
    start([...lead, "say", "--tts-cmd", FLITE, words(count)]);
  const old = (count: number) =>
    start([...args.slice(0, -2), BASELINE, sim.url, FLITE, words(count)]);

  const [short, long, source, baseline] = await inTurns(9, [
    say(bundled, 150),
    say(bundled, 1500),
    say(args, 150),
    old(150),
  ]) as [number, number, number, number];
  const measure = "Process start to first sound";
  const row = (ours: number) => ({
    unit: "ms",
    ours,
    baseline,
    goal: { text: "4 times sooner", met: baseline >= 4 * ours },
  } as const);
  yield { measure: `${measure}, 150 words`, ...row(short) };
  yield { measure: "The same, run from source", ...row(source) };
  yield {
    measure: `${measure}, 1,500 words`,
    unit: "ms",
    ours: long,
    baseline: await old(1500)(),
    goal: { text: "no later than at 150, within 10%", met: long <= short * 1.1 },
  };
}

async function* throughTheApi(sim: DeviceSim): AsyncGenerator<Result> {
  const text = words(150);
  const sentence = (await sentencesOf(text).next()).value as string;
  await using device = await openDevice({
    url: sim.url,
    tts: commandTts(FLITE, Deno.env.toObject()),
  });
  const [ours, engine, baseline] = await inTurns(11, [
    () => firstSoundMs(sim, (signal) => device.say({ text }, { signal })),
    () => elapsedMs(() => runEngine(FLITE, sentence)),
    () => firstSoundMs(sim, () => sayAllAtOnce(sim.url, FLITE, text)),
  ]) as [number, number, number];
  const goal = {
    text: `within 15 ms of the engine's ${engine.toFixed(1)} ms for the first sentence`,
    met: ours - engine <= 15,
  };
  yield { measure: "API call to first sound, 150 words", unit: "ms", ours, baseline, goal };

  const count = async (work: () => Promise<unknown>) => {
    sim.requests.length = 0;
    await work();
    return sim.requests.length;
  };
  const requests = (verb: string, ours: number, most: number): Result => ({
    measure: `Direct requests, ${verb}`,
    unit: "requests",
    ours,
    goal: { text: `at most ${most}`, met: ours <= most },
  });
  yield requests("mood", await count(() => device.mood({ mood: "happy" })), 2);
  yield requests("show", await count(() => device.show({ text })), 2);
  yield {
    ...requests("a one-clip say", await count(() => device.say({ text: sentence })), 4),
    baseline: await count(() => sayAllAtOnce(sim.url, FLITE, sentence)),
  };
}

async function relayRequests(): Promise<Result> {
  const count = async (
    say: (sim: Awaited<ReturnType<typeof startRelaySim>>) => Promise<unknown>,
  ) => {
    await using sim = await startRelaySim({
      tts: () => Promise.resolve(new Int16Array(8 * 16_000)),
    });
    await say(sim);
    return sim.requests.length;
  };
  const [ours, baseline] = await Promise.all([
    count(async ({ link: { relay, device_id: deviceId, agent_token: token } }) => {
      await using device = await openDevice({ relay, deviceId, token });
      await device.say({ text: "Eight seconds" });
    }),
    count(({ link }) => sayByPolling(link, "Eight seconds")),
  ]);
  const goal = { text: "at most 2", met: ours <= 2 };
  return {
    measure: "Relay requests while 8 s of audio plays",
    unit: "requests",
    ours,
    baseline,
    goal,
  };
}

async function conversion(): Promise<Result> {
  const wav = encodeWav(
    Int16Array.from({ length: 60 * 48_000 * 2 }, (_, at) => 9000 * Math.sin(at / 20)),
  );
  const header = new DataView(wav.buffer);
  header.setUint16(22, 2, true);
  header.setUint32(24, 48_000, true);
  header.setUint32(28, 48_000 * 4, true);
  header.setUint16(32, 4, true);
  const ours = await medianMs(5, () => decodeWav(wav));
  const goal = { text: "under 1 s", met: ours < 1000 };
  return { measure: "Converting a minute of 48 kHz stereo", unit: "ms", ours, goal };
}

export default async function* (): AsyncGenerator<Result> {
  await using sim = await startDeviceSim({ timeScale: 0 });
  yield* fromProcessStart(sim);
  yield* throughTheApi(sim);
  yield await relayRequests();
  yield await conversion();
}
