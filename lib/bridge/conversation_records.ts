import type { ConversationSummary } from "./control.ts";
import type { JournalFile } from "./journal_file.ts";

/** The platform keeps no row for longer, so no notice of an older request can come. */
const REQUEST_MS = 30 * 86_400_000;

/** What the journal knows of conversations, apart from their messages. */
export class ConversationRecords {
  readonly #file: JournalFile;

  constructor(file: JournalFile) {
    this.#file = file;
  }

  list(): ConversationSummary[] {
    return this.#file.all<ConversationSummary>(
      `SELECT sender AS conversation, sender_name AS "from", max(created_at) AS lastAt FROM messages
        WHERE state != 'skipped' GROUP BY sender ORDER BY lastAt DESC`,
    ).map((row) => ({ ...row, from: row.conversation === "user" ? "the user" : row.from }));
  }

  hasMessageAfter(conversation: string, time: number): boolean {
    const query = "SELECT 1 FROM messages WHERE sender = ? AND created_at > ? LIMIT 1";
    return this.#file.value(query, conversation, time) !== undefined;
  }

  /** Notes the context id of a user's message, and says whether it begins a new session. */
  beginsSession(contextId = ""): boolean {
    // Only the canvas's session ids matter, so all others are stored as one.
    const id = contextId.startsWith("sess-") ? contextId : "";
    if (!this.#file.run("INSERT OR IGNORE INTO contexts VALUES (?)", id) || !id) return false;
    // The first id ever seen names the conversation that is already there.
    return this.#file.value<number>("SELECT count(*) FROM contexts")! > 1;
  }

  /** Has the conversation start afresh from the entry `seq` on, or else from the next to come. */
  planReset(conversation: string, seq?: number): void {
    this.#file.run(
      "INSERT INTO resets SELECT ?, coalesce(? - 1, max(seq), 0) FROM messages",
      conversation,
      seq ?? null,
    );
  }

  needsReset(conversation: string, seq: number): boolean {
    const query = "SELECT 1 FROM resets WHERE conversation = ? AND after_seq < ?";
    return this.#file.value(query, conversation, seq) !== undefined;
  }

  noteReset(conversation: string, seq: number): void {
    this.#file.run(
      "DELETE FROM resets WHERE conversation = ? AND after_seq < ?",
      conversation,
      seq,
    );
    this.#file.run(
      `INSERT INTO conversations (name, generation) VALUES (?, 1)
        ON CONFLICT DO UPDATE SET generation = generation + 1, refusals = 0`,
      conversation,
    );
  }

  /** How many times the conversation has started afresh. */
  generation(conversation: string): number {
    return this.#file.value("SELECT generation FROM conversations WHERE name = ?", conversation) ??
      0;
  }

  /** Counts a turn whose input the provider refused, and gives how many it has refused in a row. */
  noteRefusal(conversation: string): number {
    return this.#file.value(
      `INSERT INTO conversations (name, refusals) VALUES (?, 1)
        ON CONFLICT DO UPDATE SET refusals = refusals + 1 RETURNING refusals`,
      conversation,
    )!;
  }

  noteAnswer(conversation: string): void {
    this.#file.run(
      "UPDATE conversations SET refusals = 0 WHERE name = ? AND refusals",
      conversation,
    );
  }

  /** Notes a platform request that put one of our questions to the owner. */
  noteRequest(id: string): void {
    this.#file.run("INSERT OR IGNORE INTO requests VALUES (?, ?)", id, Date.now());
  }

  mentionsOwnRequest(text: string): boolean {
    return this.#file.value("SELECT 1 FROM requests WHERE instr(?, id)", text) !== undefined;
  }

  /** How far telling the owner that a channel cannot be answered has got, if it was ever tried. */
  channelNotice(channelId: string): { sentAfter: string; isShown: number } | undefined {
    return this.#file.all<{ sentAfter: string; isShown: number }>(
      "SELECT sent_after AS sentAfter, is_shown AS isShown FROM channel_notices WHERE channel_id = ?",
      channelId,
    )[0];
  }

  noteChannelNotice(channelId: string, sentAfter: string, isShown: boolean): void {
    const query = "INSERT OR REPLACE INTO channel_notices VALUES (?, ?, ?)";
    this.#file.run(query, channelId, sentAfter, Number(isShown));
  }

  expire(): void {
    this.#file.run("DELETE FROM requests WHERE created_at < ?", Date.now() - REQUEST_MS);
  }
}
