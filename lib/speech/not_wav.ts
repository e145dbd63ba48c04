import { MolkitError } from "../system/errors.ts";
import { excerpt } from "../system/text.ts";

export const CONVERT_HINT = "Convert it with: ffmpeg -i INPUT -ar 16000 -ac 1 output.wav";

/** Each pattern is tried on the first bytes, read as Latin-1. */
const SIGNATURES: [RegExp, string][] = [
  [/^\xff[\xf0\xf1\xf8\xf9]/, "AAC audio"],
  [/^(ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/, "an MP3 file"],
  [/^OggS.*OpusHead/s, "an Ogg Opus file"],
  [/^OggS/, "an Ogg file"],
  [/^fLaC/, "a FLAC file"],
  [/^FORM....AIF[FC]/s, "an AIFF file"],
  [/^....ftyp/s, "an MP4 or M4A file"],
  [/^.\x45\xdf\xa3/s, "a WebM or Matroska file"],
  [/^caff/, "a Core Audio (CAF) file"],
  [/^\.snd/, "a Sun AU file"],
  [/^#!AMR/, "an AMR file"],
  [/^riff\x2e\x91/, "a Wave64 file"],
  [/^\x30\x26\xb2\x75/, "a WMA file"],
  [/^MThd/, "a MIDI file"],
  [/^RIFF....AVI /s, "an AVI video"],
  [/^(RIFF....WEBP|\x89PNG|\xff\xd8\xff|GIF8)/s, "an image"],
  [/^%PDF/, "a PDF document"],
  [/^(PK[^A-Za-z ]|.\x8b)/s, "a compressed archive"],
];

/** An error that says what the bytes are instead. `what` is the subject of the sentence. */
export function notWav(bytes: Uint8Array, what: string): MolkitError {
  const fail = (kind: string, hint?: string) =>
    new MolkitError("not_wav", `${what} is not a WAV file: it is ${kind}`, { hint });
  if (bytes.length === 0) return fail("empty");
  const head = bytes.subarray(0, 512);
  const start = String.fromCharCode(...head);
  const known = SIGNATURES.find(([signature]) => signature.test(start));
  if (known) return fail(known[1], /image|PDF|archive/.test(known[1]) ? undefined : CONVERT_HINT);
  const text = new TextDecoder().decode(head, { stream: true });
  // A speech server's error, passed on by curl, is worth reading.
  if (!/[\0\ufffd]/.test(text)) return fail(`text: ${JSON.stringify(excerpt(text, 200))}`);
  return fail("binary data of no known kind", "Raw samples need a WAV header");
}
