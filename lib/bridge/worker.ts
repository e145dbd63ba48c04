import type { Backend, Turn } from "../backends/backend.ts";
import { storable } from "../platform/messages.ts";
import type { WorkspaceClient } from "../platform/workspace_client.ts";
import { hasCode, MolkitError } from "../system/errors.ts";
import type { Attachments } from "./attachments.ts";
import { type Emit, refOf, troubleOf } from "./events.ts";
import { peerOf } from "./inbound.ts";
import { contentOf, type Entry, type Journal } from "./journal.ts";
import { Slots } from "./lanes.ts";
import { type Outcome, sendReply } from "./replies.ts";
import { persist } from "./retry.ts";

const MAX_ATTEMPTS = 3;
/** Failures of one request while the platform is otherwise well: some ten minutes' worth. */
const MAX_REFUSALS = 50;
/** The platform refuses an empty message, and the sender should not be left waiting. */
const EMPTY_ANSWER = "(The agent gave an empty answer.)";

export interface WorkerOptions {
  client: WorkspaceClient;
  journal: Journal;
  backend: Backend;
  attachments: Attachments;
  concurrency: number;
  emit: Emit;
  /** No new turn or retry begins after this. */
  stop: AbortSignal;
  /** Interrupts turns and requests. */
  halt: AbortSignal;
  /** An outage is sat out for as long as it lasts. */
  platformIsUp(): boolean;
  /** Sees each outcome first. True means that it has passed it on, so that we need not. */
  intercept?(entry: Entry, outcome: Outcome): boolean;
}

/** Takes a journal entry as far as it can go, recording each step before the next. */
export class Worker {
  readonly #options: WorkerOptions;
  readonly #slots: Slots;

  constructor(options: WorkerOptions) {
    this.#options = options;
    this.#slots = new Slots(options.concurrency);
  }

  /** Throws only what ends the bridge: a refused token or a broken journal. */
  async handle(entry: Entry): Promise<void> {
    if (entry.state === "received") await this.#run(entry);
    if (entry.state === "answered") await this.#deliver(entry);
    if (entry.notice) await this.#tell(entry, entry.notice);
  }

  async #run(entry: Entry): Promise<void> {
    const { journal, backend, emit, stop, halt } = this.#options;
    using _ = await this.#slots.take();
    if (stop.aborted) return;
    const { attempts } = entry;
    let began: number | undefined;
    try {
      if (attempts >= MAX_ATTEMPTS) {
        throw new MolkitError("crashed", `The bridge died during each of ${attempts} tries`);
      }
      const turn = await this.#turnOf(entry);
      journal.update(entry, { attempts: attempts + 1 });
      began = performance.now();
      emit({ event: "started", ...refOf(entry) });
      const reply = await backend.reply(turn, { signal: halt });
      const text = storable(reply.text);
      journal.update(entry, { state: "answered", answer: text.trim() ? text : EMPTY_ANSWER });
      const ms = Math.round(performance.now() - began);
      emit({
        event: "answered",
        ...refOf(entry),
        text,
        ms,
        stderr: reply.diagnostics || undefined,
      });
    } catch (error) {
      if (hasCode(error, "journal")) throw error;
      if (began === undefined && this.#mustLeave(error)) return;
      if (halt.aborted) {
        journal.update(entry, { attempts });
        return emit({ event: "interrupted", ...refOf(entry) });
      }
      // The sender learns the code alone: a message could quote the agent's output or our paths.
      const { code } = troubleOf(error);
      this.#fail(entry, error, `The agent could not answer this message (${code}).`);
    }
  }

  async #turnOf(entry: Entry): Promise<Turn> {
    const { client, attachments, halt } = this.#options;
    const { text, files, taskId = "" } = contentOf(entry);
    const saved = files.length
      ? await this.#persist("download", () => attachments.save(files, halt))
      : { attachments: [], missing: [] };
    return {
      conversation: entry.sender,
      text: [text, ...saved.missing].join("\n\n"),
      attachments: saved.attachments,
      origin: {
        workspaceId: client.id,
        callerId: peerOf(entry.sender) ?? "",
        messageId: entry.id,
        taskId,
        method: "message/send",
      },
    };
  }

  async #deliver(entry: Entry): Promise<void> {
    try {
      await this.#send(entry, { text: entry.answer!, failed: false });
    } catch (error) {
      if (this.#mustLeave(error)) return;
      const notice = hasCode(error, "too_large")
        ? "The agent's answer is too large to send."
        : null;
      return this.#fail(entry, error, notice);
    }
    this.#options.journal.delivered(entry);
    this.#options.emit({ event: "delivered", ...refOf(entry) });
  }

  async #tell(entry: Entry, text: string): Promise<void> {
    const { client, journal, halt } = this.#options;
    try {
      // A hold is news for the user. Telling the peer would keep its loop going.
      if (entry.state !== "held") await this.#send(entry, { text, failed: true });
      else await this.#persist("reply", () => client.notify(text, { signal: halt }));
    } catch (error) {
      if (this.#mustLeave(error)) return;
    }
    journal.update(entry, { notice: null });
  }

  async #send(entry: Entry, outcome: Outcome): Promise<void> {
    const { client, halt, intercept } = this.#options;
    if (intercept?.(entry, outcome)) return;
    await this.#persist("reply", () => sendReply(client, entry, outcome, halt));
  }

  #persist<T>(action: string, attempt: () => Promise<T>): Promise<T> {
    const { emit, stop, platformIsUp } = this.#options;
    let refusals = 0;
    const giveUp = () => (refusals = platformIsUp() ? refusals + 1 : 0) >= MAX_REFUSALS;
    return persist(action, attempt, { emit, signal: stop, giveUp });
  }

  /** True if a request ended because we are stopping. Its entry then waits for the next start. */
  #mustLeave(error: unknown): boolean {
    if (hasCode(error, "unauthorized")) throw error;
    return this.#options.stop.aborted;
  }

  #fail(entry: Entry, cause: unknown, notice: string | null): void {
    const trouble = troubleOf(cause);
    this.#options.journal.update(entry, { state: "failed", error: trouble.error, notice });
    this.#options.emit({ event: "failed", ...refOf(entry), ...trouble });
  }
}
