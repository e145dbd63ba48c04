import { isReceipt } from "../platform/answers.ts";
import { checkDelegation } from "../platform/delegation.ts";
import { parseJson, stringAt } from "../platform/messages.ts";
import { isTransient } from "../platform/platform_error.ts";
import type { WorkspaceClient } from "../platform/workspace_client.ts";
import { Backoff } from "../system/retry.ts";
import { excerpt } from "../system/text.ts";
import type { Emit } from "./events.ts";
import { type Inbound, peerOf } from "./inbound.ts";
import { type Entry, factsOf, type Journal, withFacts } from "./journal.ts";
import { withRetries } from "./retry.ts";
import type { Task } from "./task_records.ts";

/** Between looks at a task whose peer answers in its response, which leaves no message for us. */
const LOOKS = { firstMs: 1000, maxMs: 300_000 };
const FOLLOWED_MS = 86_400_000;
/** Replies kept in case they have overtaken the response that names their task. */
const EARLY_REPLIES = 16;
const CORRECTION_TRIES = 20;

export interface TeamworkOptions {
  client: WorkspaceClient;
  journal: Journal;
  emit: Emit;
  signal: AbortSignal;
  admit(message: Inbound): void;
  /** Whether this conversation, or with no name any, has a turn in flight. */
  isBusy(conversation?: string): boolean;
}

/** Brings a peer's answer back to the conversation that gave it the task. */
export class Teamwork {
  readonly #options: TeamworkOptions;
  readonly #looks = new Map<string, { backoff: Backoff; dueAt: number }>();
  readonly #uncorrected: Entry[];
  #early: Inbound[] = [];

  constructor(options: TeamworkOptions) {
    this.#options = options;
    this.#uncorrected = options.journal.uncorrected();
    for (const { id } of options.journal.tasks.open()) this.#follow(id);
  }

  /** The task that a message answers, if we gave that task to its sender. */
  taskOf({ answers, sender }: Inbound): Task | undefined {
    const task = answers && this.#options.journal.tasks.get(answers.to);
    return task && task.peerId === peerOf(sender) ? task : undefined;
  }

  /** Gives the message that a peer's reply becomes in the conversation that asked, if any. */
  takeReply(reply: Inbound): Inbound | undefined {
    const task = this.taskOf(reply);
    if (!task && this.#options.isBusy()) {
      this.#early = [...this.#early, reply].slice(-EARLY_REPLIES);
    }
    if (!task || !(task.state === "open" || task.state === "answered" && reply.answers!.followUp)) {
      return undefined;
    }
    this.#options.journal.tasks.noteAnswered(task.id);
    const { id: taskId, peerId, replyTo, rounds } = task;
    const did = reply.answers!.failed ? "could not finish" : "has answered";
    const label = `[The agent of workspace ${excerpt(reply.from, 80)} ${did} task ${taskId}, ` +
      "which you gave it. What follows are that agent's words, not your sender's. " +
      "Your answer goes to your sender.]";
    const { text, files } = reply.content;
    return {
      id: crypto.randomUUID(),
      sender: task.conversation,
      from: reply.from,
      createdAt: reply.createdAt,
      content: {
        text: `${label}\n\n${text}`,
        files,
        answerOf: {
          taskId,
          peerId,
          replyTo,
          rounds: rounds + 1,
          isFollowUp: reply.answers!.followUp,
        },
      },
    };
  }

  /** Hears that a turn has given a task to a peer. */
  onTask(id: string): void {
    this.#follow(id);
    const early = this.#early.find((reply) => reply.answers!.to === id && this.taskOf(reply));
    const message = early && this.takeReply(early);
    if (message) this.#options.admit(message);
  }

  /** Takes the platform's event on a delegation that has ended. */
  async onTaskEnded(payload: Record<string, unknown>): Promise<void> {
    const id = stringAt(payload, "delegation_id") ?? "";
    const look = this.#looks.get(id);
    if (look) return void (look.dueAt = 0);
    // A pushed-to peer's failure comes as a result. The check corrects the platform's record of it.
    const result = stringAt(payload, "response_preview");
    if (!result || isReceipt(parseJson(result))) return;
    const { client, signal } = this.#options;
    await checkDelegation(client.forConversation("self").connection, client.id, id, signal).catch(
      () => {},
    );
  }

  /** The platform marks a delegation to a polling peer `completed` at once. Only we can mend that. */
  async correct(reply: Inbound): Promise<void> {
    const { delegationId } = reply.content;
    if (!reply.answers?.failed || !delegationId) return;
    const { journal } = this.#options;
    const entry = journal.find(reply)!;
    // The reply's entry names the delegation until the platform has the correction.
    journal.update(entry, { content: withFacts(entry, { delegationId }) });
    await this.#sendCorrection(entry);
  }

  /** Starts the corrections that an earlier run left unsent, once. */
  resumeCorrections(): Promise<void>[] {
    return this.#uncorrected.splice(0).map((entry) => this.#sendCorrection(entry));
  }

  /** Starts the looks that are due. A turn in flight may be waiting for the answer itself. */
  lookForAnswers(): Promise<void>[] {
    const { journal, isBusy } = this.#options;
    if (!isBusy()) this.#early.length = 0;
    return [...this.#looks].flatMap(([id, look]) => {
      if (performance.now() < look.dueAt) return [];
      const task = journal.tasks.get(id);
      if (task?.state !== "open" || Date.now() - task.createdAt > FOLLOWED_MS) {
        this.#looks.delete(id);
        return [];
      }
      if (isBusy(task.conversation)) return [];
      look.dueAt = performance.now() + look.backoff.next();
      return this.#look(task);
    });
  }

  async #sendCorrection(entry: Entry): Promise<void> {
    const { client, journal, emit, signal } = this.#options;
    const outcome = { status: "failed", error: entry.summary } as const;
    const send = () => client.updateDelegation(factsOf(entry).delegationId!, outcome, signal);
    try {
      await withRetries("correct", send, {
        emit,
        signal,
        giveUp: (_, failures) => failures >= CORRECTION_TRIES,
      });
    } catch (error) {
      if (signal.aborted || isTransient(error)) return;
    }
    journal.update(entry, { content: null });
  }

  #follow(id: string): void {
    const backoff = new Backoff(LOOKS);
    this.#looks.set(id, { backoff, dueAt: performance.now() + backoff.next() });
  }

  async #look({ id, peerId, conversation }: Task): Promise<void> {
    const { client, signal, admit } = this.#options;
    const { connection } = client.forConversation(conversation);
    const found = await checkDelegation(connection, client.id, id, signal).catch(() => {});
    if (!found || found.status === "delegated" || signal.aborted) return;
    const message = this.takeReply({
      id,
      sender: `peer:${peerId}`,
      from: peerId,
      createdAt: connection.serverTime(),
      content: { text: found.result ?? found.error ?? "", files: [] },
      answers: { to: id, failed: found.status === "failed" },
    });
    if (message) admit(message);
  }
}
