import { concatBytes } from "../lib/system/streams.ts";

const NEWLINE = 0x0a;
const EDGE_BYTES = 256;

export interface Frame {
  /** A line without its newline, or only its first and last bytes when it is `cut`. */
  bytes: Uint8Array;
  cut: boolean;
}

/** Splits a stream into lines. One over `maxBytes` is never held whole, and reading goes on. */
export async function* splitFrames(
  stream: ReadableStream<Uint8Array>,
  maxBytes: number,
): AsyncGenerator<Frame> {
  let pieces: Uint8Array[] = [];
  let size = 0;
  const add = (piece: Uint8Array) => {
    pieces.push(piece);
    size += piece.length;
    if (size <= maxBytes) return;
    const held = concatBytes(pieces);
    pieces = [held.slice(0, EDGE_BYTES), held.subarray(EDGE_BYTES).slice(-EDGE_BYTES)];
  };
  const take = (): Frame => {
    const frame = { bytes: concatBytes(pieces), cut: size > maxBytes };
    [pieces, size] = [[], 0];
    return frame;
  };
  for await (let chunk of stream) {
    for (let end; (end = chunk.indexOf(NEWLINE)) >= 0; chunk = chunk.subarray(end + 1)) {
      add(chunk.subarray(0, end));
      yield take();
    }
    // A copy, so that a few bytes do not keep their whole read buffer alive.
    if (chunk.length) add(chunk.slice());
  }
  if (size) yield take();
}
