import type { Turn } from "../agent/backend.ts";
import type { TurnResult } from "../agent/running_turn.ts";
import { addUsage } from "../agent/usage.ts";
import { storable } from "../platform/messages.ts";
import { hasCode, MolkitError } from "../system/errors.ts";
import { linkedAbort } from "../system/time.ts";
import { type BridgeEvent, refOf, troubleOf } from "./events.ts";
import { peerOf } from "./inbound.ts";
import { type Entry, type EntryChange, factsOf, withFacts } from "./journal.ts";
import { ledgerOf } from "./ledger.ts";
import { failureNotice, NOTICE, paragraphs, refusalsIn, wordsSoFar } from "./notices.ts";
import { TurnMarks } from "./turn_marks.ts";
import { watchTurn } from "./turn_watch.ts";
import type { WorkerOptions } from "./worker_options.ts";

const MAX_ATTEMPTS = 3;
/** Turns in a row whose input the provider refuses, after which their conversation starts afresh. */
const MAX_INPUT_REFUSALS = 2;
/** After a turn this short and with no steps, no notify of the agent's own is looked out for. */
const QUICK_TURN_MS = 1000;

/** One try at an entry. `ms` is absent if the agent never got it. */
type Try = TurnResult & { ms?: number };

/** Runs an entry's turn, and records how it ended before anything is sent. */
export class Worker {
  readonly #options: WorkerOptions;
  readonly #marks: TurnMarks;

  constructor(options: WorkerOptions) {
    this.#options = options;
    this.#marks = new TurnMarks(options.journal.file.path);
  }

  /** The name under which the backend knows a conversation. One that cannot forget gets a new name. */
  #nameOf(sender: string): string {
    const { runner, journal } = this.#options;
    const generation = runner.backend.reset ? 0 : journal.conversations.generation(sender);
    return generation ? `${sender}#${generation}` : sender;
  }

  /** `signal` stops the turn. Throws only what ends the bridge: a refused token or a broken journal. */
  async run(entry: Entry, signal?: AbortSignal): Promise<void> {
    const { journal } = this.#options;
    if (entry.tries && this.#settleUnrecorded(entry)) return;
    if (factsOf(entry).command) return await this.#obey(entry);
    const notes = entry.tries ? [NOTICE.resumed] : [];
    let result = await this.#try(entry, signal);
    const isRefused = result.outcome === "failed" && hasCode(result.error, "input_refused");
    if (isRefused && journal.conversations.noteRefusal(entry.sender) >= MAX_INPUT_REFUSALS) {
      journal.conversations.planReset(entry.sender, entry.seq);
      notes.push(NOTICE.recovered);
      if (!result.calls.length) {
        journal.update(entry, { tries: entry.tries - 1, attempts: entry.attempts - 1 });
        result = await this.#try(entry, signal, result.ms);
      }
    }
    await this.#conclude(entry, result, paragraphs(refusalsIn(result.calls), ...notes));
  }

  async #try(entry: Entry, signal?: AbortSignal, earlierMs?: number): Promise<Try> {
    const { client, journal, runner, emit, onStart, onTask } = this.#options;
    const { taskId = "", answerOf } = factsOf(entry);
    const callerId = answerOf?.peerId ?? peerOf(entry.sender) ?? "";
    const fromPeer = entry.sender !== "user" || answerOf !== undefined;
    const origin = {
      workspaceId: client.id,
      callerId,
      messageId: entry.id,
      taskId,
      method: "message/send",
    };
    let began = earlierMs === undefined ? undefined : performance.now() - earlierMs;
    const prepare = async (signal: AbortSignal): Promise<Partial<Turn>> => {
      await this.#resetIfDue(entry);
      const content = await this.#contentOf(entry, signal);
      signal.throwIfAborted();
      // Another process may have cancelled it while it waited for a place.
      if (journal.stateOf(entry) !== "received") {
        throw new MolkitError("cancelled", "The message was cancelled");
      }
      const { attempts, tries } = entry;
      journal.update(entry, { attempts: attempts + 1, tries: tries + 1, running: 1 });
      if (began === undefined) {
        began = performance.now();
        emit({ event: "started", ...refOf(entry) });
        onStart?.(entry);
      }
      const earlierCalls = tries ? journal.steps.calls(entry.seq) : undefined;
      return {
        ...content,
        conversation: this.#nameOf(entry.sender),
        attempt: tries + 1,
        earlierCalls,
      };
    };
    using watch = watchTurn(this.#options, entry, fromPeer);
    const turn = { conversation: entry.sender, text: "", origin, fromPeer };
    const ledger = ledgerOf(journal, entry, onTask);
    const result = await runner.run(turn, { ...watch, prepare, ledger, signal });
    return { ...result, ms: began === undefined ? undefined : performance.now() - began };
  }

  async #contentOf(entry: Entry, signal: AbortSignal): Promise<Partial<Turn>> {
    const { journal, attachments, stop, retrying } = this.#options;
    stop.throwIfAborted();
    if (entry.attempts >= MAX_ATTEMPTS) {
      throw new MolkitError("crashed", `The bridge died during each of ${entry.attempts} tries`);
    }
    const { text, files } = journal.bodyOf(entry);
    if (!files.length) return { text, attachments: [] };
    using either = linkedAbort(signal, stop);
    const owner = { conversation: this.#nameOf(entry.sender), messageId: entry.id };
    const saved = await retrying(
      "download",
      () => attachments.save(files, signal, owner),
      either.signal,
    );
    return { text: [text, ...saved.missing].join("\n\n"), attachments: saved.attachments };
  }

  async #resetIfDue(entry: Entry): Promise<void> {
    const { journal, runner, emit } = this.#options;
    const { sender, seq } = entry;
    if (!journal.conversations.needsReset(sender, seq)) return;
    await runner.backend.reset?.(sender);
    journal.transaction(() => {
      journal.conversations.noteReset(sender, seq);
      journal.tasks.forget(sender);
    });
    emit({ event: "reset", ...refOf(entry) });
  }

  /** Answers a command, whose effect on the turns before it is complete by now. */
  async #obey(entry: Entry): Promise<void> {
    const { command } = factsOf(entry);
    try {
      if (command === "new") await this.#resetIfDue(entry);
    } catch (error) {
      return await this.#conclude(entry, { outcome: "failed", error, text: "", calls: [] }, "");
    }
    const answer = command === "new" ? NOTICE.afresh : NOTICE.stopped;
    this.#options.journal.update(entry, { state: "answered", answer });
  }

  async #conclude(entry: Entry, result: Try, notes: string): Promise<void> {
    const { journal, emit, credentials, stop } = this.#options;
    const ref = refOf(entry);
    const { usage, ms } = result;
    const outgoing = (text: string) => credentials.blank(storable(text));
    // A custom backend may be untyped code.
    if (result.outcome === "answered" && typeof result.reply?.text === "string") {
      const text = outgoing(result.reply.text);
      const answer = paragraphs(text.trim() ? text : NOTICE.empty, outgoing(notes));
      const stderr = result.reply.diagnostics || undefined;
      const event = {
        event: "answered",
        ...ref,
        text,
        ms: Math.round(ms!),
        stderr,
        usage,
      } as const;
      const isPlain = !peerOf(entry.sender) && entry.tries === 1 && ms! < QUICK_TURN_MS &&
        !journal.steps.any(entry.seq);
      const sentAfter = isPlain && this.#options.newestRow?.() || null;
      return await this.#record(entry, result, event, {
        state: "answered",
        answer,
        error: null,
        notice: null,
        sentAfter,
      });
    }
    const error = result.outcome === "answered"
      ? new MolkitError("internal", "The backend's reply has no text")
      : result.error;
    const noticeOf = (lead: string) => outgoing(paragraphs(lead, wordsSoFar(result.text), notes));
    if (ms === undefined) {
      if (hasCode(error, "journal", "unauthorized")) throw error;
      // The entry waits for the next start, or whoever cancelled it has written its notice.
      if (stop.aborted || journal.stateOf(entry) !== "received") return;
    }
    if (result.outcome === "shutdown") {
      journal.update(entry, { attempts: entry.attempts - 1, running: 0 });
      if (usage) journal.usage.addTurn(usage);
      return emit({ event: "interrupted", ...ref });
    }
    if (result.outcome === "stopped") {
      const event = { event: "cancelled", ...ref, text: outgoing(result.text), usage } as const;
      const notice = noticeOf(NOTICE.stopped);
      return await this.#record(entry, result, event, { state: "cancelled", error: null, notice });
    }
    const trouble = troubleOf(error);
    await this.#record(entry, result, { event: "failed", ...ref, ...trouble, usage }, {
      state: "failed",
      error: credentials.blank(trouble.error),
      notice: noticeOf(failureNotice(trouble.code)),
    });
  }

  /** Where the journal cannot take the end of a turn, that turn must still not run again. */
  async #record(
    entry: Entry,
    { usage, ms, text }: Try,
    event: BridgeEvent,
    change: EntryChange,
  ): Promise<void> {
    const { journal, delivery, credentials, emit, fail } = this.#options;
    const total = usage
      ? JSON.stringify(addUsage(JSON.parse(entry.usage ?? "null"), usage))
      : entry.usage;
    // A stop may have made the entry quiet since we read it.
    const content = withFacts(entry, { quiet: undefined });
    try {
      journal.transaction(() => {
        journal.update(entry, { ...change, content, running: 0, usage: total });
        if (ms !== undefined) journal.usage.addTurn(usage);
        if (change.state === "answered") journal.conversations.noteAnswer(entry.sender);
        else if (text) journal.steps.noteWords(entry.seq, credentials.blank(storable(text)));
        if (change.state === "cancelled") journal.tasks.cancel(entry.sender, entry.id);
      });
    } catch (error) {
      // A message that the agent never got waits for the next start.
      if (ms === undefined) throw error;
      this.#marks.set(entry, "ended");
      emit(event);
      fail(error);
      const failed = change.state !== "answered";
      await delivery.sendUnrecorded(entry, { text: change.answer ?? change.notice!, failed })
        .then(() => failed || this.#marks.set(entry, "delivered"), () => {});
      throw error;
    }
    emit(event);
  }

  /** Records a turn that ended while the journal could not be written. False if there was none. */
  #settleUnrecorded(entry: Entry): boolean {
    const { journal, emit } = this.#options;
    const mark = this.#marks.get(entry);
    if (mark === "delivered") journal.finish(entry, { state: "delivered" });
    if (mark === "ended") {
      const error = "Its turn ended while the journal could not be written, so the outcome is lost";
      journal.update(entry, { state: "failed", error, notice: failureNotice("journal") });
      emit({ event: "failed", ...refOf(entry), code: "journal", error });
    }
    this.#marks.clear(entry);
    return mark !== undefined;
  }
}
