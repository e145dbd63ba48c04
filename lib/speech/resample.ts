/**
 * Rate conversion with a Blackman-windowed sinc filter. It keeps no state, so any stretch of a long
 * file converts on its own, and it loads nothing, which matters before the first sound.
 */

import { FULL_SCALE, SAMPLE_RATE, type Sound } from "./audio.ts";

/** The filter's reach to each side, in periods of the lower rate. */
const REACH = 28;
/** The -6 dB point, as a share of the lower Nyquist frequency. From there up it is below -70 dB. */
const CUTOFF = 0.9;
/** Positions between two input samples that get a filter of their own. */
const PHASES = 2560;
/** Output samples converted at a time, which bounds the memory for their input. */
const BATCH = 16_384;

/** Mono audio at any rate, from -1 to 1. */
export interface Signal {
  rate: number;
  length: number;
  /** Fills `into` with the samples from `start` on. The range is always inside the signal. */
  read(start: number, into: Float32Array): void;
}

export function resampled(signal: Signal): Sound {
  const step = signal.rate / SAMPLE_RATE;
  const stretch = Math.max(step, 1);
  const reach = step === 1 ? 0 : Math.ceil(REACH * stretch);
  const length = Math.ceil(signal.length * SAMPLE_RATE / signal.rate);
  const filters = new Array<Float32Array | undefined>(PHASES + 1);

  function convert(start: number, output: Int16Array): void {
    const first = Math.floor(start * step) - reach;
    const end = Math.floor((start + output.length - 1) * step) + reach + 1;
    const input = new Float32Array(end - first);
    const from = Math.max(first, 0);
    signal.read(from, input.subarray(from - first, Math.min(end, signal.length) - first));
    for (let index = 0; index < output.length; index++) {
      const position = (start + index) * step;
      const before = Math.floor(position);
      const phase = Math.round((position - before) * PHASES);
      const filter = filters[phase] ??= lowPass(reach, phase / PHASES, CUTOFF / stretch);
      const value = Math.round(weightedSum(input, before - reach - first, filter) * FULL_SCALE);
      output[index] = Math.max(-FULL_SCALE, Math.min(FULL_SCALE - 1, value));
    }
  }

  return {
    length,
    slice(start, end) {
      const output = new Int16Array(Math.max(0, Math.min(end, length) - start));
      for (let done = 0; done < output.length; done += BATCH) {
        convert(start + done, output.subarray(done, done + BATCH));
      }
      return output;
    },
  };
}

/** Weights that add up to one, centred `offset` past the middle tap. */
function lowPass(reach: number, offset: number, cutoff: number): Float32Array {
  const taps = new Float32Array(2 * reach + 1);
  let sum = 0;
  for (let tap = 0; tap < taps.length; tap++) {
    const distance = tap - reach - offset;
    const angle = Math.PI * cutoff * distance;
    const cosine = Math.cos(Math.PI * distance / (reach + 1));
    const window = 0.34 + 0.5 * cosine + 0.16 * cosine * cosine;
    sum += taps[tap] = window * (angle === 0 ? 1 : Math.sin(angle) / angle);
  }
  for (let tap = 0; tap < taps.length; tap++) taps[tap]! /= sum;
  return taps;
}

function weightedSum(input: Float32Array, start: number, weights: Float32Array): number {
  let sum = 0;
  for (let tap = 0; tap < weights.length; tap++) sum += input[start + tap]! * weights[tap]!;
  return sum;
}
