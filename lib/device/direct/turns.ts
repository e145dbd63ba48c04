import { sleep } from "../../system/time.ts";
import { EarlyFile } from "../lock_files.ts";
import { Queue } from "../queue.ts";

const RETRY_MS = 10;

/**
 * Turns on one device, within this process and between processes. Whoever waits for the lock holds
 * a second one, the door. So a busy process cannot take the lock straight back, and a long user
 * can see that someone is waiting. The system frees both when a process dies.
 */
export class Turns implements AsyncDisposable {
  readonly #queue = new Queue();
  readonly #files?: { lock: EarlyFile; door: EarlyFile };

  constructor(directory: string | undefined, key: string) {
    if (directory === undefined) return;
    this.#files = {
      lock: new EarlyFile(directory, `${key}.lock`),
      door: new EarlyFile(directory, `${key}.door`),
    };
  }

  /** A `shared` turn runs beside other processes' shared turns. */
  take<T>(work: () => Promise<T>, signal?: AbortSignal, { shared = false } = {}): Promise<T> {
    return this.#queue.run(async () => {
      if (!this.#files) return await work();
      const { lock, door } = this.#files;
      await acquire(door.file, !shared, signal);
      try {
        await acquire(lock.file, !shared, signal);
      } finally {
        door.file.unlockSync();
      }
      try {
        return await work();
      } finally {
        lock.file.unlockSync();
      }
    }, signal);
  }

  /** For the holder of a turn: whether anyone is waiting for it to end. */
  get isWanted(): boolean {
    if (this.#queue.length > 1) return true;
    const door = this.#files?.door.file;
    if (!door) return false;
    if (!door.tryLockSync(false)) return true;
    door.unlockSync();
    return false;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#queue.drained();
    for (const file of Object.values(this.#files ?? {})) file[Symbol.dispose]();
  }
}

/** Polls, because a blocking lock cannot be cancelled. */
async function acquire(file: Deno.FsFile, exclusive: boolean, signal?: AbortSignal): Promise<void> {
  while (!file.tryLockSync(exclusive)) await sleep(RETRY_MS, signal);
}
