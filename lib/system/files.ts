import { dirname } from "node:path";
import { messageOf, MolkitError } from "./errors.ts";
import { tooLarge } from "./streams.ts";

/** Names the file and the action, since the system's own message often names neither. */
export function fileError(action: string, path: string, cause: unknown): unknown {
  if (cause instanceof MolkitError || cause instanceof Deno.errors.NotCapable) return cause;
  const reason = messageOf(cause).replace(/ \(os error \d+\).*/s, "");
  return new MolkitError("file", `Cannot ${action} ${path}: ${reason}`, { cause });
}

/** `node:fs` has this too, but takes as long to load as Deno takes to start. */
export function exists(path: string): boolean {
  try {
    return Boolean(Deno.statSync(path));
  } catch (cause) {
    if (cause instanceof Deno.errors.NotCapable) throw cause;
    return false;
  }
}

/** A small file's bytes, or `undefined` if there is none. */
export function readIfPresent(path: string, maxBytes: number = 2 ** 24): Uint8Array | undefined {
  try {
    const { size, isFile, isDirectory } = Deno.statSync(path);
    // A cloned folder can hold a link to a device that never ends.
    if (!isFile) throw new Error(isDirectory ? "it is a directory" : "it is not a regular file");
    if (size > maxBytes) throw tooLarge(path, maxBytes);
    return Deno.readFileSync(path);
  } catch (cause) {
    if (cause instanceof Deno.errors.NotFound) return undefined;
    throw fileError("read", path, cause);
  }
}

/** As {@linkcode readIfPresent}, for text. A BOM is dropped. */
export function readTextIfPresent(path: string, maxBytes?: number): string | undefined {
  const bytes = readIfPresent(path, maxBytes);
  return bytes && new TextDecoder().decode(bytes);
}

export function makePrivateDirectory(path: string): void {
  try {
    Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw fileError("create", path, cause);
  }
}

/**
 * Writes a file that only its owner can read, whole or not at all. With `replace: false` an
 * existing file, even one made meanwhile, is left alone and the error's code is `exists`.
 */
export async function writePrivateFile(
  path: string,
  content: string | Uint8Array,
  { replace = true }: { replace?: boolean } = {},
): Promise<void> {
  makePrivateDirectory(dirname(path));
  const draft = `${path}.${crypto.randomUUID().slice(0, 8)}.tmp`;
  try {
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
    {
      using file = await Deno.open(draft, { write: true, createNew: true, mode: 0o600 });
      for (let done = 0; done < bytes.length;) done += await file.write(bytes.subarray(done));
      await file.syncData();
    }
    await (replace ? Deno.rename(draft, path) : Deno.link(draft, path));
  } catch (cause) {
    if (!(cause instanceof Deno.errors.AlreadyExists)) throw fileError("write", path, cause);
    throw new MolkitError("exists", `${path} already exists`, { cause });
  } finally {
    await Deno.remove(draft).catch(() => {});
  }
}

/**
 * Opens a file to take `tryLock` on. The system frees the lock when the file is closed or the
 * process dies, so it can never be stale.
 */
export function openLockFile(path: string): Deno.FsFile {
  makePrivateDirectory(dirname(path));
  try {
    return Deno.openSync(path, { create: true, write: true, mode: 0o600 });
  } catch (cause) {
    throw fileError("open", path, cause);
  }
}
