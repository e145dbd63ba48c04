import type { SimRow } from "./types.ts";

export interface Entry {
  row: SimRow;
  micros: number;
  seq: number;
}

export interface RowQuery {
  /** Index keys, all of which a row must have. */
  keys: string[];
  after?: Entry;
  sinceMicros?: number;
  beforeMicros?: number;
  limit: number;
}

function keysOf({ activity_type, source_id, target_id }: SimRow): string[] {
  const keys = ["all", `type:${activity_type}`, `source:${source_id ? "agent" : "canvas"}`];
  if (source_id) keys.push(`peer:${source_id}`);
  if (target_id && target_id !== source_id) keys.push(`peer:${target_id}`);
  return keys;
}

/** The position of the first entry that sorts after the given time and sequence number. */
function positionAfter(entries: Entry[], micros: number, seq: number): number {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const entry = entries[middle]!;
    if ((entry.micros - micros || entry.seq - seq) > 0) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** One workspace's visible rows, indexed so that a page costs the same however many there are. */
export class ActivityLog {
  #byId = new Map<string, Entry>();
  #indexes = new Map<string, Entry[]>();

  get rows(): SimRow[] {
    return this.#index("all").map(({ row }) => row);
  }

  find(id: string): Entry | undefined {
    return this.#byId.get(id);
  }

  add(entry: Entry): void {
    this.#byId.set(entry.row.id, entry);
    for (const key of keysOf(entry.row)) {
      const index = this.#index(key);
      index.splice(positionAfter(index, entry.micros, entry.seq), 0, entry);
      this.#indexes.set(key, index);
    }
  }

  prune(keep: number): void {
    const kept = keep > 0 ? this.#index("all").slice(-keep) : [];
    this.#byId.clear();
    this.#indexes.clear();
    for (const entry of kept) this.add(entry);
  }

  /** Oldest first from a cursor, and newest first without one. */
  page({ keys, after, sinceMicros = 0, beforeMicros = Infinity, limit }: RowQuery): SimRow[] {
    const [index] = ["all", ...keys].map((key) => this.#index(key))
      .sort((a, b) => a.length - b.length) as [Entry[]];
    const start = Math.max(
      positionAfter(index, sinceMicros, -1),
      after ? positionAfter(index, after.micros, after.seq) : 0,
    );
    const end = positionAfter(index, beforeMicros, -1);
    const rows: SimRow[] = [];
    for (let step = 0; step < end - start && rows.length < limit; step++) {
      const { row } = index[after ? start + step : end - 1 - step]!;
      if (keys.length < 2 || keys.every((key) => keysOf(row).includes(key))) rows.push(row);
    }
    return rows;
  }

  #index(key: string): Entry[] {
    return this.#indexes.get(key) ?? [];
  }
}
