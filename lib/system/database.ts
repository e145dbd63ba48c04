import { DatabaseSync } from "node:sqlite";
import { messageOf, MolkitError } from "./errors.ts";
import { exists, openLockFile } from "./files.ts";

export interface DatabaseKind {
  /** What errors call the file, and their code, such as `journal`. */
  name: string;
  /** The version of `schema`, kept in `user_version`. */
  format: number;
  schema: string;
}

/**
 * Opens a private SQLite file, making it if it is new. One that is damaged or of another format is
 * left untouched. A commit survives a crash of ours; only a checkpoint survives a power cut.
 */
export function openDatabase(path: string, kind: DatabaseKind): DatabaseSync {
  // SQLite would make the file readable by all, and gives its other files the mode of this one.
  // Closing a file drops the process's locks on it, so one that SQLite may hold is not opened.
  if (!exists(path)) openLockFile(path).close();
  let database: DatabaseSync | undefined;
  try {
    database = new DatabaseSync(path);
    database.exec("PRAGMA busy_timeout = 10000");
    const value = (query: string) => Object.values(database!.prepare(query).get()!)[0];
    const isNew = () => value("SELECT count(*) FROM sqlite_schema") === 0;
    if (!isNew() && value("PRAGMA user_version") !== kind.format) {
      throw new MolkitError(kind.name, `${path} is in a format that this molkit cannot read`, {
        hint: "Upgrade molkit",
      });
    }
    if (value("PRAGMA quick_check(1)") !== "ok") throw new Error("the file is malformed");
    // A commit writes whole pages, and ours mostly change one small row.
    database.exec(`PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      PRAGMA wal_autocheckpoint = 16000; PRAGMA journal_size_limit = ${2 ** 25}; BEGIN IMMEDIATE`);
    if (isNew()) database.exec(`${kind.schema}; PRAGMA user_version = ${kind.format}`);
    database.exec("COMMIT");
    return database;
  } catch (cause) {
    database?.close();
    throw databaseError(path, kind, cause);
  }
}

export function databaseError(path: string, { name }: DatabaseKind, cause: unknown): unknown {
  if (cause instanceof MolkitError || cause instanceof Deno.errors.NotCapable) return cause;
  const reason = messageOf(cause);
  const hint = /malformed|not a database/.test(reason)
    ? "Restore it from a backup, or move it away to go on without what it holds"
    : "Check that its disk is writable and has room";
  return new MolkitError(name, `Cannot use the ${name} ${path}: ${reason}`, { cause, hint });
}
