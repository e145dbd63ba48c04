import type { ActivityRow } from "../platform/messages.ts";
import type { ActivityQuery, WorkspaceClient } from "../platform/workspace_client.ts";
import { hasCode } from "../system/errors.ts";

const MAX_ROWS = 500;
const PAGE_BYTES = 2 ** 25;
/** A row holds up to 16 MiB of request and 64 MiB of response, and JSON escapes can swell both. */
const ROW_BYTES = 2 ** 28;

export interface Page {
  rows: ActivityRow[];
  /** True if more may follow. */
  full: boolean;
}

/** Reads a workspace's inbox in pages of bounded size, however large its rows are. */
export class ActivityPages {
  readonly #client: WorkspaceClient;
  readonly #signal: AbortSignal | undefined;
  #limit = MAX_ROWS;

  constructor(client: WorkspaceClient, signal?: AbortSignal) {
    this.#client = client;
    this.#signal = signal;
  }

  async read(query: ActivityQuery): Promise<Page> {
    for (;;) {
      const limit = Math.min(this.#limit, query.limit ?? MAX_ROWS);
      const maxBytes = limit > 1 ? PAGE_BYTES : ROW_BYTES;
      try {
        const rows = await this.#client.activity(
          { type: "a2a_receive", include: "peer_info", ...query, limit },
          { signal: this.#signal, maxBytes, timeoutMs: limit < MAX_ROWS ? 300_000 : 30_000 },
        );
        this.#limit = Math.min(this.#limit * 2, MAX_ROWS);
        return { rows, full: rows.length >= limit };
      } catch (error) {
        // On a slow line a large page shows as a timeout, and a smaller one may get through.
        if (hasCode(error, "too_large", "timeout")) this.#limit = Math.ceil(limit / 8);
        if (!hasCode(error, "too_large") || limit === 1) throw error;
      }
    }
  }

  /** Pages from the newest row back to `floor` (Unix ms), each newest first. They may overlap. */
  async *backwards(floor: number): AsyncGenerator<ActivityRow[]> {
    let oldest: ActivityRow | undefined;
    let before: string | undefined;
    for (;;) {
      const seconds = Math.ceil((this.#client.connection.serverTime() - floor) / 1000) + 1;
      // The platform caps since_secs at 30 days, which would hide anything older.
      const since_secs = seconds < 30 * 86_400 ? Math.max(seconds, 1) : undefined;
      const { rows, full } = await this.read({ since_secs, before_ts: before });
      if (rows.length) yield rows;
      if (!full) return;
      const last = rows.at(-1)!;
      // before_ts leaves out ties, so overlap by a millisecond unless that gets us no further.
      before = last.id === oldest?.id
        ? last.created_at
        : new Date(Date.parse(last.created_at) + 1).toISOString();
      oldest = last;
    }
  }
}
