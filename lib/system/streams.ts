import { MolkitError } from "./errors.ts";
import { formatBytes } from "./text.ts";

export function concatBytes(chunks: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    joined.set(chunk, offset);
    offset += chunk.length;
  }
  return joined;
}

/** `what` names the input, as the subject of a sentence. */
export function tooLarge(what: string, maxBytes: number): MolkitError {
  return new MolkitError("too_large", `${what} is over the limit of ${formatBytes(maxBytes)}`);
}

/** Reads a stream to its end, and stops with `too_large` as soon as it passes `maxBytes`. */
export async function readBounded(
  stream: ReadableStream<Uint8Array>,
  maxBytes: number,
  what: string,
  onChunk?: (chunk: Uint8Array) => void,
): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(what, maxBytes);
    chunks.push(chunk);
    onChunk?.(chunk);
  }
  return concatBytes(chunks);
}

/** The lines of a stream, without their newlines. One over `maxLength` throws `too_large`. */
export async function* readLines(
  stream: ReadableStream<Uint8Array>,
  maxLength: number,
  what: string,
): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let partial = "";
  for await (const chunk of stream) {
    const pieces = decoder.decode(chunk, { stream: true }).split("\n");
    for (const [index, piece] of pieces.entries()) {
      partial += piece;
      if (partial.length > maxLength) throw tooLarge(what, maxLength);
      if (index === pieces.length - 1) break;
      yield partial;
      partial = "";
    }
  }
  if (partial) yield partial;
}
