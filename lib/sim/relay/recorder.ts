/** The firmware's end-of-speech detector, which decides how long a relay's listen lasts. */

import { levels, samplesOf } from "../../speech/audio.ts";
import { concatBytes } from "../../system/streams.ts";
import { bytesOf } from "../device/firmware_wav.ts";
import { remember } from "../device/listeners.ts";
import type { Hearing } from "./arguments.ts";

export const RATE = 16_000;
const FRAME_MS = 20;
const FLOOR_FRAMES = 3000 / FRAME_MS;
const MIN_SPEECH_MS = 250;

export interface Recording {
  samples: Int16Array;
  duration_ms: number;
  speech_ms: number;
  peak: number;
  rms: number;
  reason: "silence" | "max" | "no_speech";
}

export async function recordSpeech(
  { ms, vad = true, end_silence_ms = 700, no_speech_ms = 4000 }: Hearing & { ms: number },
  read: (count: number) => Promise<Int16Array>,
): Promise<Recording> {
  const frames: Uint8Array[] = [];
  const recent: number[] = [];
  let [elapsed, speechMs, quietMs] = [0, 0, Infinity];
  let reason: Recording["reason"] | undefined;
  while (!reason) {
    const frame = await read(RATE * FRAME_MS / 1000);
    frames.push(bytesOf(frame));
    elapsed += FRAME_MS;
    const level = 20 * Math.log10(levels(frame).rms);
    remember(recent, level, FLOOR_FRAMES);
    // A steady voice must not become the floor, so the floor is never above a loud room.
    const floor = Math.min(-45, ...recent);
    const speaking = level > Math.max(-60, floor + (quietMs ? 10 : 5));
    quietMs = speaking ? 0 : quietMs + FRAME_MS;
    if (speaking) speechMs += FRAME_MS;
    const heard = speechMs >= MIN_SPEECH_MS;
    if (vad && heard && quietMs >= end_silence_ms) reason = "silence";
    else if (vad && !heard && !speaking && elapsed >= no_speech_ms) reason = "no_speech";
    else if (elapsed >= ms) reason = heard ? "max" : "no_speech";
  }
  const samples = samplesOf(concatBytes(frames));
  const { peak, rms } = levels(samples);
  const levelsHeard = { peak: +peak.toFixed(4), rms: +rms.toFixed(4) };
  return { samples, duration_ms: elapsed, speech_ms: speechMs, ...levelsHeard, reason };
}
