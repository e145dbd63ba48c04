/** `say`, `listen` and `talk`: each is one turn with one restoration. */

import { clipsOf } from "../../speech/clips.ts";
import { synthesize } from "../../speech/synthesis.ts";
import { encodeWav, openWav, readWavFile } from "../../speech/wav.ts";
import { usageError } from "../../system/errors.ts";
import type { ListenArguments, SayArguments, TalkArguments } from "../arguments.ts";
import type { RecordingOptions, SayOptions } from "../device.ts";
import { nothingToSay } from "../faults.ts";
import type { Heard, Spoken, Talked } from "../results.ts";
import { Loan } from "./loan.ts";
import { describe, MAX_RECORD_MS, type Recording } from "./microphone.ts";
import { checkDestination, keptAt, saveRecording } from "./recording_file.ts";
import { type Rig, ttsOf } from "./rig.ts";
import { Speaker } from "./speaker.ts";

type Restored = Recording & { restore_warning?: string };

async function speakText(
  rig: Rig,
  loan: Loan,
  text: string,
  signal?: AbortSignal,
): Promise<Spoken> {
  await using speech = synthesize(text, ttsOf(rig), signal);
  const spoken = await new Speaker(rig.http, loan, { signal }).playAll(speech);
  if (!spoken.duration_ms) throw nothingToSay();
  return spoken;
}

async function playFile(
  rig: Rig,
  loan: Loan,
  path: string,
  { signal, wavBytes }: SayOptions,
): Promise<Spoken> {
  const sound = wavBytes ? openWav(wavBytes, path) : await readWavFile(path, signal);
  const clips = clipsOf(sound).map((samples) => ({ samples }));
  return await new Speaker(rig.http, loan, { signal }).playAll(clips);
}

function borrow<T extends object>(
  rig: Rig,
  signal: AbortSignal | undefined,
  work: (loan: Loan) => Promise<T>,
): Promise<T & { restore_warning?: string }> {
  return rig.turns.take(() => Loan.during(rig.face, work), signal);
}

export function say(rig: Rig, { text, wav }: SayArguments, options: SayOptions): Promise<Spoken> {
  const { signal } = options;
  return borrow(
    rig,
    signal,
    (loan) => wav ? playFile(rig, loan, wav, options) : speakText(rig, loan, text!, signal),
  );
}

export async function listen(
  rig: Rig,
  { ms, until_silence }: ListenArguments,
  options: RecordingOptions,
): Promise<Heard> {
  const { signal } = options;
  if (ms === 0 || (!until_silence && ms !== undefined && ms > MAX_RECORD_MS)) {
    throw usageError(
      "ms: must be 1 to 10000 on a direct connection",
      "Listening until silence allows up to 30000",
    );
  }
  checkDestination(options);
  const recording = await borrow(
    rig,
    signal,
    (loan) =>
      until_silence
        ? rig.microphone.untilSilence(loan, { signal, ...ceiling(ms) })
        : rig.microphone.record(loan, ms, signal),
  );
  return await keep(rig, recording, options);
}

export async function talk(rig: Rig, args: TalkArguments, signal?: AbortSignal): Promise<Talked> {
  const { say: text, listen_ms } = args;
  const said = text === undefined ? {} : { said: text };
  if (!args.listen) return { ...await say(rig, { text }, { signal }), ...said, reason: "spoken" };
  const recording = await borrow(rig, signal, async (loan) => {
    if (text !== undefined) await speakText(rig, loan, text, signal);
    return await rig.microphone.untilSilence(loan, { signal, ...ceiling(listen_ms) });
  });
  if (recording.silent) return { ...report(recording), ...said, heard: "" };
  const { text: heard, path, ...figures } = await keep(rig, recording, { signal });
  if (heard === undefined) return { ...figures, ...said, path };
  // The file was only there in case the transcriber failed.
  await Deno.remove(path).catch(() => {});
  return { ...figures, ...said, heard };
}

function ceiling(ms: number | undefined): { maxMs?: number; noSpeechMs?: number } {
  return ms === undefined ? {} : { maxMs: ms, noSpeechMs: Math.min(ms, 4000) };
}

function report(recording: Restored): Heard {
  const { restore_warning } = recording;
  return { ...describe(recording), ...restore_warning && { restore_warning } };
}

/** Saves before transcribing, so that no failure after the capture can lose it. */
async function keep(
  { stt }: Rig,
  recording: Restored,
  options: RecordingOptions,
): Promise<Heard & { path: string }> {
  const { signal } = options;
  const wav = encodeWav(recording.samples);
  const saved = { ...report(recording), path: await saveRecording(wav, options) };
  try {
    signal?.throwIfAborted();
    if (recording.cutOff) throw recording.cutOff;
    return stt ? { ...saved, text: (await stt.transcribe(wav, { signal })).trim() } : saved;
  } catch (error) {
    const partial = { ...saved, ok: false };
    throw keptAt(error, partial);
  }
}
