import { resolve } from "node:path";
import { MolkitError, usageError } from "../../system/errors.ts";
import { fileError, writePrivateFile } from "../../system/files.ts";
import { withDetails } from "../faults.ts";

export interface Destination {
  out?: string;
  force?: boolean;
}

/** Refuses a destination before anyone has spoken in vain. */
export function checkDestination({ out, force }: Destination): void {
  if (out === undefined) return;
  if (!/\.wav$/i.test(out)) throw usageError(`The recording's path must end in .wav: ${out}`);
  let existing: Deno.FileInfo;
  try {
    existing = Deno.lstatSync(out);
  } catch (cause) {
    if (cause instanceof Deno.errors.NotFound) return;
    throw fileError("write", out, cause);
  }
  if (existing.isDirectory) throw usageError(`${out} is a directory`);
  if (force) return;
  throw new MolkitError("exists", `${out} already exists`, { hint: "Pass --force to replace it" });
}

/** Gives the absolute path. If `out` cannot be written after all, the error names a spare copy. */
export async function saveRecording(wav: Uint8Array, { out, force }: Destination): Promise<string> {
  if (out === undefined) return await saveTemporary(wav);
  try {
    await writePrivateFile(out, wav, { replace: force === true });
    return resolve(out);
  } catch (error) {
    throw await saveTemporary(wav).then((path) => keptAt(error, { path }), () => error);
  }
}

async function saveTemporary(wav: Uint8Array): Promise<string> {
  let path: string | undefined;
  try {
    path = await Deno.makeTempFile({ prefix: "molty-", suffix: ".wav" });
    await Deno.writeFile(path, wav);
    return resolve(path);
  } catch (cause) {
    if (path) await Deno.remove(path).catch(() => {});
    throw fileError("write", path ?? "a temporary file", cause);
  }
}

/** A failure that came after the recording was saved. */
export function keptAt(thrown: unknown, recording: { path: string }): MolkitError {
  const error = withDetails(thrown, recording);
  error.message += `. The recording is in ${recording.path}`;
  return error;
}
