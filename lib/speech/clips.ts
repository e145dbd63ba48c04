import { FRAME_SAMPLES, levels, SAMPLES_PER_MS, type Sound } from "./audio.ts";

/** A clip of about 10 s can trip the device's watchdog and restart it. */
export const MAX_CLIP_MS = 7900;

const MAX_CLIP = MAX_CLIP_MS * SAMPLES_PER_MS;
const SHORTEST_CUT = MAX_CLIP / 2;

/** Every sample, in clips that the device can play. Each is converted only when it is asked for. */
export function* clipsOf(sound: Sound): Generator<Int16Array> {
  for (let start = 0; start < sound.length;) {
    const most = sound.slice(start, start + MAX_CLIP);
    const clip = start + MAX_CLIP >= sound.length ? most : most.subarray(0, quietestMoment(most));
    start += clip.length;
    yield clip;
  }
}

/** The device pauses between clips, and that is least heard where the sound itself pauses. */
function quietestMoment(samples: Int16Array): number {
  let best = { at: samples.length, rms: Infinity };
  for (let at = samples.length - FRAME_SAMPLES; at >= SHORTEST_CUT; at -= FRAME_SAMPLES) {
    const { rms } = levels(samples.subarray(at - FRAME_SAMPLES, at + FRAME_SAMPLES));
    // A longer clip is better, so an earlier moment must be clearly quieter.
    if (rms < best.rms * 0.8) best = { at, rms };
  }
  return best.at;
}
