import { excerpt } from "../system/text.ts";
import { ConversationRecords } from "./conversation_records.ts";
import type { MessageRef } from "./events.ts";
import type { Body, Facts, Inbound } from "./inbound.ts";
import type { MessageState } from "./inbox_message.ts";
import { JournalFile } from "./journal_file.ts";
import { OUTGOING } from "./journal_schema.ts";
import { TaskRecords } from "./task_records.ts";
import { TurnSteps } from "./turn_steps.ts";
import { UsageRecords } from "./usage_records.ts";

export type { MessageState };

export interface Entry extends MessageRef {
  seq: number;
  messageId: string | null;
  digest: string | null;
  state: MessageState;
  /** Turns begun since the last retry, less those that a shutdown interrupted. */
  attempts: number;
  /** Turns begun since the last retry. */
  tries: number;
  /** 1 while its turn is in flight, and after a crash until the next start. */
  running: number;
  /** 1 if it goes before its conversation's other waiting messages. */
  urgent: number;
  createdAt: number;
  updatedAt: number;
  summary: string;
  /** Its {@linkcode Facts} as JSON. Dropped on delivery. */
  content: string | null;
  answer: string | null;
  error: string | null;
  /** Word of a failure, a stop or a hold that has yet to be sent. */
  notice: string | null;
  /** What its turns have used, as JSON. */
  usage: string | null;
  /** A row of the activity log that is older than its notify. Empty for the log's start. */
  sentAfter: string | null;
  /** Of the text of its notify, from before the first try. */
  sentDigest: string | null;
}

export type Listed = Omit<Entry, "notice">;
export type EntryChange = Partial<
  Omit<
    Entry,
    keyof MessageRef | "seq" | "messageId" | "digest" | "createdAt" | "updatedAt" | "summary"
  >
>;

const SUMMARY_LENGTH = 200;
/** Finished entries kept, for `inbox` and to know a repeated message. */
const HISTORY = 5000;
const DAY_MS = 86_400_000;
/** The latest delivered answers stay whole for a day: this many, and this many characters in all. */
const KEPT_ANSWERS = 100;
const KEPT_LENGTH = 2 ** 24;
/** How long a cancelled message can still be retried. */
const CANCELLED_MS = 7 * DAY_MS;

const COLUMNS = `seq, id, sender, sender_name AS "from", message_id AS messageId, digest, state,
  attempts, tries, running, urgent, created_at AS createdAt, updated_at AS updatedAt, summary, content,
  error, usage, sent_after AS sentAfter, sent_digest AS sentDigest`;
const ENTRY = `SELECT ${COLUMNS}, answer, notice FROM messages`;
const LISTED = `SELECT ${COLUMNS}, substr(answer, 1, ${SUMMARY_LENGTH}) AS answer FROM messages`;
const COLUMN_OF: Record<string, string> = { sentAfter: "sent_after", sentDigest: "sent_digest" };

export function factsOf({ content }: Pick<Entry, "content">): Facts {
  return JSON.parse(content ?? "{}");
}

/** The `content` of an entry that has these facts too. */
export function withFacts(entry: Pick<Entry, "content">, facts: Facts): string {
  return JSON.stringify({ ...factsOf(entry), ...facts });
}

/** The durable record of every message, from its arrival to the delivery of its answer. */
export class Journal implements Disposable {
  readonly file: JournalFile;
  readonly conversations: ConversationRecords;
  readonly steps: TurnSteps;
  readonly tasks: TaskRecords;
  readonly usage: UsageRecords;

  constructor(path: string) {
    this.file = new JournalFile(path);
    this.conversations = new ConversationRecords(this.file);
    this.steps = new TurnSteps(this.file);
    this.tasks = new TaskRecords(this.file);
    this.usage = new UsageRecords(this.file);
  }

  [Symbol.dispose](): void {
    this.file[Symbol.dispose]();
  }

  transaction<T>(work: () => T): T {
    return this.file.transaction(work);
  }

  has(id: string): boolean {
    return this.file.value("SELECT 1 FROM messages WHERE id = ?", id) !== undefined;
  }

  /**
   * False if this row, or this sender's `messageId`, is already here. With `asOldest` it goes before
   * all others, for a caller that reads the log backwards.
   */
  add(message: Inbound, { asOldest = false } = {}): boolean {
    const { content: { text, files, ...facts }, skip } = message;
    return this.transaction(() => {
      const isAdded = this.file.run(
        `INSERT OR IGNORE INTO messages (seq, id, sender, sender_name, message_id, digest, state,
          created_at, updated_at, summary, content, error)
          VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
        asOldest ? this.file.value("SELECT min(seq) - 1 FROM messages")! : null,
        message.id,
        message.sender,
        excerpt(message.from, 80),
        message.messageId ?? null,
        message.digest ?? null,
        skip ? "skipped" : "received",
        message.createdAt || Date.now(),
        Date.now(),
        excerpt(text || files.map(({ name }) => name).join(", "), SUMMARY_LENGTH),
        skip ? null : JSON.stringify(facts),
        skip ?? null,
      );
      if (!isAdded) return false;
      if (!skip) {
        this.file.run(
          "INSERT INTO bodies VALUES (last_insert_rowid(), ?)",
          JSON.stringify({ text, files }),
        );
      }
      return true;
    });
  }

  bodyOf({ seq }: Entry): Body {
    return JSON.parse(this.file.value<string>("SELECT body FROM bodies WHERE seq = ?", seq)!);
  }

  /** The entry of this row, or of its twin: one message can make two rows. */
  find({ id, sender, messageId }: Inbound): Entry | undefined {
    const where = "id = ? OR (message_id = ? AND sender = ?)";
    return this.file.all<Entry>(`${ENTRY} WHERE ${where}`, id, messageId ?? null, sender)[0];
  }

  get(id: string): Entry | undefined {
    return this.file.all<Entry>(`${ENTRY} WHERE id = ?`, id)[0];
  }

  /** As it is in the file, which another process may have changed. */
  stateOf({ seq }: Entry): MessageState | undefined {
    return this.file.value("SELECT state FROM messages WHERE seq = ?", seq);
  }

  hasPushed(): boolean {
    return this.file.value("SELECT 1 FROM messages WHERE digest IS NOT NULL LIMIT 1") !== undefined;
  }

  withMessageId(messageId: string): Entry[] {
    return this.file.all(`${ENTRY} WHERE message_id = ?`, messageId);
  }

  /** The replies that tell of a failed delegation, which the platform still takes for completed. */
  uncorrected(): Entry[] {
    return this.file.all(`${ENTRY} WHERE state = 'skipped' AND content ->> 'delegationId' NOTNULL`);
  }

  /** A conversation's unanswered entries, in the order in which they will run. */
  waiting(sender: string, limit = -1): Entry[] {
    const where = "sender = ? AND state = 'received' ORDER BY urgent DESC, seq";
    return this.file.all(`${ENTRY} WHERE ${where} LIMIT ${limit}`, sender);
  }

  /** A conversation's oldest entry with something to send. A stopped turn must have ended first. */
  nextOutgoing(sender: string): Entry | undefined {
    const where = `sender = ? AND ${OUTGOING} AND NOT running ORDER BY seq LIMIT 1`;
    return this.file.all<Entry>(`${ENTRY} WHERE ${where}`, sender)[0];
  }

  /** How many of a conversation's answers are still to be delivered. */
  undelivered(sender: string): number {
    const where = `sender = ? AND ${OUTGOING} AND state = 'answered'`;
    return this.file.value(`SELECT count(*) FROM messages WHERE ${where}`, sender)!;
  }

  /** The conversations with a turn to run or something to send, the longest waiting first. */
  pendingSenders(): string[] {
    return this.file.all<Entry>(
      `SELECT sender FROM (SELECT sender, seq FROM messages WHERE state = 'received'
        UNION ALL SELECT sender, seq FROM messages WHERE ${OUTGOING})
        GROUP BY sender ORDER BY min(seq)`,
    ).map(({ sender }) => sender);
  }

  /** Whether a notify with this digest has been tried since `since` (Unix ms). */
  hasSent(digest: string, since: number): boolean {
    const query = "SELECT 1 FROM messages WHERE sent_digest = ? AND updated_at >= ? LIMIT 1";
    return this.file.value(query, digest, since) !== undefined;
  }

  /** Changes an entry, here and in the file. */
  update(entry: Listed, change: EntryChange): void {
    const updatedAt = Date.now();
    const columns = Object.keys(change).map((key) => `${COLUMN_OF[key] ?? key} = ?`).join(", ");
    const query = `UPDATE messages SET ${columns}, updated_at = ? WHERE seq = ?`;
    this.file.run(query, ...Object.values(change), updatedAt, entry.seq);
    Object.assign(entry, change, { updatedAt });
  }

  /** Ends an entry for good, and drops all of its message but the summary. */
  finish(entry: Entry, change: EntryChange & { state: "delivered" | "skipped" }): void {
    const { seq, summary } = entry;
    this.transaction(() => {
      this.update(entry, { content: null, error: null, ...change });
      const bytes = this.file.value<number>(
        "SELECT octet_length(body) FROM bodies WHERE seq = ?",
        seq,
      );
      this.file.run("DELETE FROM bodies WHERE seq = ?", seq);
      const hadSteps = this.steps.forget(seq);
      if (hadSteps || bytes !== JSON.stringify({ text: summary, files: [] }).length) {
        this.file.noteDeletedText();
      }
      const length = entry.answer?.length ?? 0;
      if (length <= SUMMARY_LENGTH) return;
      this.file.run("UPDATE messages SET kept_length = ? WHERE seq = ?", length, seq);
      this.#cutOldAnswers();
    });
  }

  /** Marks an entry as cancelled. The bridge ends its turn, if it has one, and sends the notice. */
  cancel(entry: Listed, notice: string, { quiet = false } = {}): void {
    const content = withFacts(entry, { quiet });
    this.update(entry, { state: "cancelled", content, error: null, notice });
  }

  /** Lets the messages that were held as a sender's loop run, and gives their number. */
  release(sender: string): number {
    return this.file.run(
      `UPDATE messages SET state = 'received', error = NULL, notice = NULL
        WHERE sender = ? AND state = 'held' AND content -> 'hold' IS NULL`,
      sender,
    );
  }

  /** Queues a failed, held or cancelled entry again. One that has its answer is only sent again. */
  retry(seq: number): void {
    this.file.run(
      `UPDATE messages SET state = iif(answer IS NULL, 'received', 'answered'), attempts = 0, tries = 0,
        content = json_remove(content, '$.quiet', '$.chatReply'),
        error = NULL, notice = NULL, updated_at = ?,
        sent_after = iif(answer IS NULL, NULL, sent_after),
        sent_digest = iif(answer IS NULL, NULL, sent_digest)
        WHERE seq = ? AND state IN ('failed', 'held', 'cancelled')`,
      Date.now(),
      seq,
    );
  }

  /** Readies the journal for the process that has just locked it. */
  takeOver(): void {
    this.file.run("UPDATE messages SET running = 0 WHERE running");
    this.file.rewriteIfOld();
    this.file.noteDeletedText();
  }

  /** Every entry, oldest first, with the start of its answer. */
  list(): Listed[] {
    return this.file.all(`${LISTED} ORDER BY seq`);
  }

  /** The entries whose `messageId` is `id`, or else those whose row id starts with it. */
  named(id: string): Listed[] {
    // A sender's short id, such as "1", is also the start of many row ids.
    const exact = this.file.all<Listed>(`${LISTED} WHERE message_id = ? ORDER BY seq`, id);
    if (exact.length || !id) return exact;
    const start = id.toLowerCase();
    return this.file.all(
      `${LISTED} WHERE id >= ? AND id < ? ORDER BY seq`,
      start,
      `${start}\u{10ffff}`,
    );
  }

  /** Whether all that is left of an entry's answer is its start. */
  isCut({ state, answer }: Entry): boolean {
    return state === "delivered" && [...answer?.slice(0, 500) ?? ""].length === SUMMARY_LENGTH &&
      Boolean(answer?.endsWith("…"));
  }

  counts(): Partial<Record<MessageState, number>> {
    const query = "SELECT state, count(*) AS count FROM messages WHERE NOT running GROUP BY state";
    const rows = this.file.all<{ state: MessageState; count: number }>(query);
    return Object.fromEntries(rows.map(({ state, count }) => [state, count]));
  }

  /** Forgets old finished entries, except those whose rows a poll from `floor` would meet again. */
  prune(floor: number): void {
    const cancelled = this.file.run(
      `DELETE FROM messages WHERE state = 'cancelled' AND notice IS NULL AND updated_at < ?
        AND (created_at < ? OR digest IS NOT NULL)`,
      Date.now() - CANCELLED_MS,
      floor,
    );
    if (cancelled) this.file.noteDeletedText();
    this.file.run(
      `DELETE FROM messages WHERE seq <= (SELECT max(seq) FROM messages) - ${HISTORY}
        AND state IN ('delivered', 'skipped') AND (created_at < ? OR digest IS NOT NULL)`,
      floor,
    );
  }

  /** Drops what is kept only for a time. */
  expire(): void {
    this.#cutOldAnswers();
    this.tasks.expire();
    this.conversations.expire();
  }

  #cutOldAnswers(): void {
    const cut = this.file.run(
      `UPDATE messages SET answer = substr(answer, 1, ${
        SUMMARY_LENGTH - 1
      }) || '…', kept_length = NULL
        WHERE seq IN (SELECT seq FROM (
          SELECT seq, updated_at, sum(kept_length) OVER latest - kept_length AS later,
            row_number() OVER latest AS place
          FROM messages WHERE kept_length IS NOT NULL
          WINDOW latest AS (ORDER BY updated_at DESC ROWS UNBOUNDED PRECEDING)
        ) WHERE updated_at < ? OR later > ${KEPT_LENGTH} OR place > ${KEPT_ANSWERS})`,
      Date.now() - DAY_MS,
    );
    if (cut) this.file.noteDeletedText();
  }
}
