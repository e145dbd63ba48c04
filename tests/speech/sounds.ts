import { SAMPLE_RATE } from "../../lib/speech/audio.ts";

export const SEEDED = { seed: 1, numRuns: 200 };

export function sine(hz: number, length: number, rate = SAMPLE_RATE, amplitude = 0.5) {
  const turn = 2 * Math.PI * hz / rate;
  return Int16Array.from({ length }, (_, i) => Math.round(Math.sin(i * turn) * amplitude * 32767));
}

export function quiet(ms: number) {
  return new Int16Array(ms * 16);
}

/** Seeded noise at an RMS level in dBFS. A `smoothing` near 1 turns its hiss into a rumble. */
export function noise(ms: number, db: number, smoothing = 0) {
  let seed = 1;
  let last = 0;
  const scale = 32768 * 10 ** (db / 20) * Math.sqrt(12 * (1 - smoothing ** 2));
  return Int16Array.from({ length: ms * 16 }, () => {
    seed = seed * 48271 % 0x7fffffff;
    return scale * (last = last * smoothing + seed / 0x7fffffff - 0.5);
  });
}

export function joined(...parts: Int16Array[]) {
  const all = new Int16Array(parts.reduce((sum, { length }) => sum + length, 0));
  parts.reduce((at, part) => (all.set(part, at), at + part.length), 0);
  return all;
}

/** A PCM file whose header says what it is told to. */
export function wavOf(data: ArrayBufferView, { rate = 16000, channels = 1, bits = 16, tag = 1 }) {
  const bytes = new Uint8Array(44 + data.byteLength);
  const view = new DataView(bytes.buffer);
  bytes.set(new TextEncoder().encode("RIFF\0\0\0\0WAVEfmt \x10"));
  bytes.set(new TextEncoder().encode("data"), 36);
  bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), 44);
  view.setUint32(4, bytes.length - 8, true);
  view.setUint16(20, tag, true);
  view.setUint16(22, channels, true);
  view.setUint32(24, rate, true);
  view.setUint32(28, rate * channels * bits / 8, true);
  view.setUint16(32, channels * bits / 8, true);
  view.setUint16(34, bits, true);
  view.setUint32(40, data.byteLength, true);
  return bytes;
}
