import { createHash } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { MolkitError } from "../../system/errors.ts";
import { fileError, readTextIfPresent, writePrivateFile } from "../../system/files.ts";

const VERSION = 1;
const record = z.object({
  version: z.literal(VERSION),
  conversation: z.string(),
  session: z.string().min(1),
});

/** Which of the agent's sessions holds each conversation: one small file apiece. */
export class SessionIds {
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
  }

  get(conversation: string): string | undefined {
    return read(this.#path(conversation))?.session;
  }

  set(conversation: string, session: string): Promise<void> {
    const content = JSON.stringify({ version: VERSION, conversation, session });
    return writePrivateFile(this.#path(conversation), `${content}\n`);
  }

  async forget(conversation: string): Promise<void> {
    const path = this.#path(conversation);
    await Deno.remove(path).catch((cause) => {
      if (!(cause instanceof Deno.errors.NotFound)) throw fileError("remove", path, cause);
    });
  }

  /** Makes this the conversation that {@linkcode latest} names. Only speed depends on it. */
  async touch(conversation: string): Promise<void> {
    const now = new Date();
    await Deno.utime(this.#path(conversation), now, now).catch(() => {});
  }

  /** The conversation that was last spoken in. */
  latest(): string | undefined {
    try {
      const files = [...Deno.readDirSync(this.#directory)]
        .filter(({ name }) => name.endsWith(".json"))
        .map(({ name }) => join(this.#directory, name))
        .map((path) => ({ path, time: Number(Deno.statSync(path).mtime) }));
      const newest = files.sort((a, b) => b.time - a.time)[0];
      return newest && read(newest.path)?.conversation;
    } catch (cause) {
      // A damaged record fails its own sender's turns, not everyone's start.
      if (cause instanceof Deno.errors.NotFound || cause instanceof MolkitError) return undefined;
      throw fileError("read", this.#directory, cause);
    }
  }

  #path(conversation: string): string {
    // As JSON, so that no two keys become the same bytes.
    const digest = createHash("sha256").update(JSON.stringify(conversation)).digest("hex");
    return join(this.#directory, `${digest.slice(0, 32)}.json`);
  }
}

function read(path: string): z.output<typeof record> | undefined {
  const text = readTextIfPresent(path);
  if (text === undefined) return undefined;
  let stored;
  try {
    stored = JSON.parse(text);
    return record.parse(stored);
  } catch (cause) {
    const [fault, hint] = stored?.version > VERSION
      ? ["was written by a newer molkit", "Upgrade molkit"]
      : ["is damaged", "Restore it, or delete it to start that conversation afresh"];
    throw new MolkitError("session_file", `${path} ${fault}`, { cause, hint });
  }
}
