import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { ModelMessage } from "ai";
import { messageOf, MolkitError } from "../system/errors.ts";
import { openLockFile } from "../system/files.ts";
import type { PastTurn } from "./context_window.ts";

const VERSION = 1;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL, messages TEXT NOT NULL
  );
  CREATE INDEX IF NOT EXISTS turns_by_conversation ON turns (conversation, id);
  PRAGMA user_version = ${VERSION};`;

export interface StoredTurn extends PastTurn {
  id: number;
}

/** Every sender's conversation, one row a turn. */
export class Conversations implements Disposable {
  readonly #path: string;
  readonly #database: DatabaseSync;

  constructor(stateDirectory: string) {
    this.#path = join(stateDirectory, "conversations.sqlite");
    // SQLite would create the file readable by all.
    if (!existsSync(this.#path)) openLockFile(this.#path).close();
    this.#database = this.#guarded(() => new DatabaseSync(this.#path));
    try {
      this.#guarded(() => this.#setUp());
    } catch (error) {
      this.#database.close();
      throw error;
    }
  }

  turnsOf(conversation: string): StoredTurn[] {
    return this.#guarded(() =>
      this.#database.prepare(
        "SELECT id, messages, octet_length(messages) AS bytes FROM turns WHERE conversation = ? ORDER BY id",
      ).all(conversation).map(({ id, messages, bytes }) => ({
        id: Number(id),
        messages: JSON.parse(String(messages)),
        bytes: Number(bytes),
      }))
    );
  }

  /** Adds a turn, and deletes those up to `lastForgotten`, which the model will not see again. */
  append(conversation: string, messages: ModelMessage[], lastForgotten?: StoredTurn): void {
    this.#guarded(() => {
      this.#database.prepare("INSERT INTO turns (conversation, messages) VALUES (?, ?)")
        .run(conversation, JSON.stringify(messages));
      if (!lastForgotten) return;
      this.#database.prepare("DELETE FROM turns WHERE conversation = ? AND id <= ?")
        .run(conversation, lastForgotten.id);
    });
  }

  [Symbol.dispose](): void {
    this.#database.close();
  }

  #setUp(): void {
    this.#database.exec("PRAGMA busy_timeout = 5000");
    const version = Number(this.#database.prepare("PRAGMA user_version").get()!.user_version);
    if (version > VERSION) {
      throw new MolkitError("newer_format", `${this.#path} was written by a newer molkit`, {
        hint: "Upgrade molkit",
      });
    }
    this.#database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    if (version < VERSION) this.#database.exec(SCHEMA);
  }

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      if (cause instanceof MolkitError || cause instanceof Deno.errors.NotCapable) throw cause;
      throw new MolkitError("file", `Cannot use ${this.#path}: ${messageOf(cause)}`, {
        cause,
        hint:
          "Check the disk. If the file is damaged, move it away to start the conversations anew",
      });
    }
  }
}
