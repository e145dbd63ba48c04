import { join } from "node:path";
import { safeName } from "../platform/file_names.ts";
import { hasCode } from "../system/errors.ts";
import { exists, makePrivateDirectory, writePrivateFile } from "../system/files.ts";
import { isPlainFile, pathsIn, removeOld, writeWhole } from "./attachment_files.ts";

/** The canvas opens only paths under a few roots. Nothing of ours is really there. */
const PATH_START = "/workspace/.molecule/chat-uploads/";
export const UPLOAD_PATH =
  /^(?:workspace:)?\/workspace\/\.molecule\/chat-uploads\/([\da-f-]{36})\/(.+)$/;

/** The files that the platform forwards to a push agent, and whose conversation each upload is in. */
export class Uploads {
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** Keeps a file, and gives the URI by which a message and the canvas name it. */
  async keep(file: File): Promise<string> {
    const [id, name] = [crypto.randomUUID(), safeName(file.name)];
    const folder = join(this.#directory, id);
    makePrivateDirectory(folder);
    await writeWhole(folder, name, file.stream());
    return `workspace:${PATH_START}${id}/${name}`;
  }

  /** The kept file that a URI or a path names. No other file can be named. */
  async find(uri: string): Promise<{ id: string; name: string; path: string } | undefined> {
    const [, id, given] = UPLOAD_PATH.exec(uri) ?? [];
    if (!id) return undefined;
    const name = safeName(given!);
    const path = join(this.#directory, id, name);
    return await isPlainFile(path) ? { id, name, path } : undefined;
  }

  /**
   * Peers can see an upload's URI in the platform's events. So it belongs to the first conversation
   * that names it, and only the user, who can download it anyway, may name another's.
   */
  async claim(uploadId: string, conversation: string): Promise<boolean> {
    const path = this.#ownerFile(uploadId);
    try {
      await writePrivateFile(path, conversation, { replace: false });
      return true;
    } catch (error) {
      if (!hasCode(error, "exists")) throw error;
      return conversation === "user" || await Deno.readTextFile(path) === conversation;
    }
  }

  isClaimed(uploadId: string): boolean {
    return exists(this.#ownerFile(uploadId));
  }

  #ownerFile(uploadId: string): string {
    return join(this.#directory, `${uploadId.toLowerCase()}.owner`);
  }

  async prune(): Promise<void> {
    await removeOld(await pathsIn(this.#directory));
  }
}
