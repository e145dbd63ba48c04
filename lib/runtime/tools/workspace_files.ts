import { lstatSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { type Fence, isSecretName } from "../../backends/private_files.ts";
import { isInside, realPath } from "../../backends/real_path.ts";
import { MolkitError } from "../../system/errors.ts";
import { fileError } from "../../system/files.ts";
import { tooLarge } from "../../system/streams.ts";
import { excerpt } from "../../system/text.ts";

export const MAX_FILE_BYTES = 16 * 2 ** 20;

export interface FileRules {
  fence: Fence;
  /** Files and folders that the agent may read but not change. */
  fixed: string[];
  hideSecrets(text: string): string;
}

export interface Entry {
  path: string;
  /** From the working directory, with forward slashes. */
  name: string;
  kind: "file" | "directory" | "link";
}

/** The one door between a model's paths and the disk. */
export class WorkspaceFiles {
  readonly #rules: FileRules;
  readonly #fence: Fence;

  constructor(rules: FileRules) {
    this.#rules = rules;
    this.#fence = rules.fence;
  }

  /** The real path behind a name that the model gave. Throws `forbidden` if it may not have it. */
  locate(name: string): string {
    const path = realPath(resolve(this.#fence.directory, name));
    const objection = this.#fence.objection(path);
    if (objection) throw forbidden(name, objection);
    return path;
  }

  locateForWriting(name: string): string {
    const path = this.locate(name);
    // Letter case is ignored, since on macOS and Windows a new `Config.yaml` is `config.yaml`.
    const holds = (place: string) => isInside(realPath(place).toLowerCase(), path.toLowerCase());
    if (this.#rules.fixed.some(holds) || this.#fence.places.some(holds)) {
      throw forbidden(name, "holds your own instructions, which only the operator changes");
    }
    const existing = lstatSync(path, { throwIfNoEntry: false });
    if (existing && !existing.isFile()) throw forbidden(name, "is not a regular file");
    return path;
  }

  /** The bytes of a located file. */
  bytesOf(path: string): Uint8Array {
    const name = this.#nameOf(path);
    try {
      const { isFile, size } = Deno.statSync(path);
      // Opening a pipe or a device could block for ever.
      if (!isFile) throw new Error("it is not a regular file");
      if (size > MAX_FILE_BYTES) throw tooLarge(name, MAX_FILE_BYTES);
      return Deno.readFileSync(path);
    } catch (cause) {
      throw fileError("read", name, cause);
    }
  }

  /** A located file as the model may see it. */
  textOf(path: string): string {
    const bytes = this.bytesOf(path);
    if (bytes.includes(0)) throw new MolkitError("file", `${this.#nameOf(path)} is not text`);
    return this.#rules.hideSecrets(new TextDecoder().decode(bytes));
  }

  /** What a located directory holds, by name. Links are reported and never followed. */
  entriesOf(directory: string): Entry[] {
    const prefix = this.#nameOf(directory).replace(/(?<=.)$/s, "/");
    try {
      return [...Deno.readDirSync(directory)].flatMap(
        ({ name, isDirectory, isSymlink }): Entry[] => {
          const path = join(directory, name);
          if (isSecretName(name) || this.#fence.places.includes(path)) return [];
          const kind = isSymlink ? "link" : isDirectory ? "directory" : "file";
          return [{ path, name: prefix + name, kind }];
        },
      ).sort((a, b) => a.name < b.name ? -1 : 1);
    } catch (cause) {
      throw fileError("list", prefix || ".", cause);
    }
  }

  /** The located file itself, or every file under the located directory, outside `node_modules`. */
  *filesUnder(path: string): Generator<Entry> {
    if (lstatSync(path, { throwIfNoEntry: false })?.isFile()) {
      return yield { path, name: this.#nameOf(path), kind: "file" };
    }
    const pending = this.entriesOf(path).reverse();
    for (let entry; (entry = pending.pop());) {
      if (entry.kind === "file") yield entry;
      if (entry.kind !== "directory" || /(^|\/)node_modules$/.test(entry.name)) continue;
      try {
        for (const child of this.entriesOf(entry.path).reverse()) pending.push(child);
      } catch { /* One closed folder does not spoil a search. */ }
    }
  }

  #nameOf(path: string): string {
    return relative(this.#fence.directory, path).replaceAll(sep, "/");
  }
}

function forbidden(name: string, reason: string): MolkitError {
  return new MolkitError("forbidden", `${excerpt(name, 200)} ${reason}`);
}
