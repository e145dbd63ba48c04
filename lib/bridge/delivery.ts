import { logAnswerLink } from "../platform/answer_link.ts";
import { isUuid } from "../platform/connection.ts";
import { NOTIFY_SETTLE_MS } from "../platform/notifies.ts";
import type { WorkspaceClient } from "../platform/workspace_client.ts";
import { hasCode, MolkitError } from "../system/errors.ts";
import { Semaphore } from "../system/semaphore.ts";
import { type Emit, refOf, troubleOf } from "./events.ts";
import { chatOf, peerOf } from "./inbound.ts";
import { type Entry, factsOf, type Journal } from "./journal.ts";
import { NOTICE } from "./notices.ts";
import { notifyDigest, NotifyOnce } from "./notify_once.ts";
import type { Timing } from "./options.ts";
import { markerOf, type Outcome, reachesOnly, replyToChat, replyToPeer } from "./replies.ts";
import type { Retrying } from "./retry.ts";

const UNRECORDED: Records = { hasSent: () => true, update: Object.assign };

type Records = Pick<Journal, "hasSent" | "update">;

export interface DeliveryOptions {
  client: WorkspaceClient;
  journal: Journal;
  timing: Timing;
  emit: Emit;
  retrying: Retrying;
  /** No retry begins after this. */
  stop: AbortSignal;
  /** Interrupts requests. */
  halt: AbortSignal;
  /** Sees each outcome first. True means that it has passed it on, so that we need not. */
  intercept?(entry: Entry, outcome: Outcome): boolean;
}

/** Sends entries' answers and notices, each by its sender's route. */
export class Delivery {
  readonly #options: DeliveryOptions;
  /** By digest: the log could not tell two notifies with the same text apart. */
  readonly #notifying = new Map<string, Semaphore>();
  readonly #unreachableChannels = new Set<string>();

  constructor(options: DeliveryOptions) {
    this.#options = options;
  }

  /**
   * False if the bridge stopped first, so that the entry waits for the next start. Throws only what
   * ends the bridge: a refused token or a broken journal.
   */
  async handle(entry: Entry): Promise<boolean> {
    if (entry.state === "answered" && !await this.#deliver(entry)) return false;
    return !entry.notice || await this.#tell(entry, entry.notice);
  }

  /** Sends an outcome that the journal could not take. */
  sendUnrecorded(entry: Entry, outcome: Outcome): Promise<void> {
    return this.#send(entry, outcome, UNRECORDED);
  }

  async #deliver(entry: Entry): Promise<boolean> {
    const { journal, emit } = this.#options;
    try {
      await this.#send(entry, { text: entry.answer!, failed: false });
    } catch (error) {
      if (this.#mustLeave(error)) return false;
      const trouble = troubleOf(error);
      const notice = hasCode(error, "too_large") ? NOTICE.tooLarge : null;
      journal.update(entry, { state: "failed", error: trouble.error, notice });
      emit({ event: "failed", ...refOf(entry), ...trouble });
      return true;
    }
    journal.finish(entry, { state: "delivered" });
    emit({ event: "delivered", ...refOf(entry) });
    return true;
  }

  async #tell(entry: Entry, text: string): Promise<boolean> {
    const { journal } = this.#options;
    const cancelled = entry.state === "cancelled" || undefined;
    try {
      if (entry.state === "held") await this.#tellOfHold(entry, text);
      else await this.#send(entry, { text, failed: true, cancelled });
    } catch (error) {
      if (this.#mustLeave(error)) return false;
    }
    journal.update(entry, { notice: null });
    // A notice may hold the agent's words so far.
    journal.file.noteDeletedText();
    return true;
  }

  /** A hold is news for the user. Telling a bot that answers every reply would keep its loop going. */
  async #tellOfHold(entry: Entry, text: string): Promise<void> {
    const { hold, quiet } = factsOf(entry);
    if (hold === "asking") await this.#send(entry, { text: NOTICE.heldAsking, failed: true });
    if (!quiet) await this.#notify(entry, text, this.#options.journal);
  }

  async #send(
    entry: Entry,
    outcome: Outcome,
    records: Records = this.#options.journal,
  ): Promise<void> {
    const { timing: { replyMs }, halt: signal, intercept, retrying } = this.#options;
    if (intercept?.(entry, outcome)) return;
    const { sender } = entry;
    const { wantsLink, quiet, command } = factsOf(entry);
    const client = this.#options.client.forConversation(sender);
    const peer = peerOf(sender);
    // A `tasks/cancel` has no id that a reply could name.
    if (peer && command && !entry.messageId) return;
    if (peer) {
      return await retrying(
        "reply",
        () => replyToPeer(client, peer, entry, outcome, { replyMs, signal }),
      );
    }
    if (sender.startsWith("unknown:")) {
      if (quiet) return;
      throw new MolkitError("no_route", "The caller has gone, and no activity row says who it was");
    }
    if (wantsLink) {
      const marker = markerOf(entry, outcome);
      await retrying(
        "reply",
        () => logAnswerLink(client.connection, client.id, marker, outcome.text, signal),
      )
        .catch((error) => hasCode(error, "bad_request") || Promise.reject(error));
    }
    if (quiet) return;
    // The canvas shows a chat's messages, so it gets their answers too, if it takes any.
    const chat = chatOf(sender);
    const refusal = await this.#notify(entry, outcome.text, records)
      .catch((error) => chat && hasCode(error, "forbidden") ? error : Promise.reject(error));
    const hasReachedChat = chat &&
      await this.#sendToChat(client, entry, chat, outcome.text, records);
    if (refusal && !hasReachedChat) throw refusal;
  }

  async #notify(entry: Entry, text: string, records: Records): Promise<void> {
    const { client, timing, halt, retrying } = this.#options;
    const settleMs = Math.min(timing.trailMs, NOTIFY_SETTLE_MS);
    const notify = new NotifyOnce(
      client.forConversation(entry.sender),
      records,
      entry,
      text,
      settleMs,
      halt,
    );
    const digest = notifyDigest(text);
    const mutex = this.#notifying.getOrInsertComputed(digest, () => new Semaphore(1));
    try {
      await mutex.run(() => retrying("reply", () => notify.send()));
    } finally {
      if (!mutex.length) this.#notifying.delete(digest);
    }
  }

  async #sendToChat(
    client: WorkspaceClient,
    entry: Entry,
    chat: { channelId: string; chatId: string },
    text: string,
    records: Records,
  ): Promise<boolean> {
    const { halt, retrying } = this.#options;
    const { channelId } = chat;
    // A webhook has a name in place of an id, and no route answers it in any mode.
    if (!isUuid(channelId)) return false;
    if (await retrying("reply", () => reachesOnly(client, chat, halt))) {
      await retrying("reply", () => replyToChat(client, { channelId, entry, records }, text, halt));
      return true;
    }
    if (records !== UNRECORDED) await this.#tellOfChannel(entry, channelId);
    return false;
  }

  /** The log says it at each start, and the owner hears it once. */
  async #tellOfChannel(entry: Entry, channelId: string): Promise<void> {
    const { journal: { conversations }, emit } = this.#options;
    if (this.#unreachableChannels.has(channelId)) return;
    this.#unreachableChannels.add(channelId);
    const message = `Answers to a chat show only on the canvas: channel ${channelId} does not ` +
      "list exactly that chat, so answering there needs push mode";
    emit({ event: "warning", message });
    const tried = conversations.channelNotice(channelId);
    if (tried?.isShown) return;
    // The notice has a position of its own in the log, since the entry's is its answer's.
    const text = `${message}.`;
    const notice = {
      ...entry,
      sentAfter: tried?.sentAfter ?? null,
      sentDigest: tried ? notifyDigest(text) : null,
    };
    const note = (isShown: boolean) =>
      conversations.noteChannelNotice(channelId, notice.sentAfter!, isShown);
    const update: Records["update"] = (_, change) => {
      Object.assign(notice, change);
      note(false);
    };
    try {
      await this.#notify(notice, text, { ...UNRECORDED, update });
      note(true);
    } catch (error) {
      if (this.#mustLeave(error)) throw error;
    }
  }

  /** True if a request ended because we are stopping. */
  #mustLeave(error: unknown): boolean {
    if (hasCode(error, "unauthorized", "journal")) throw error;
    return this.#options.stop.aborted;
  }
}
