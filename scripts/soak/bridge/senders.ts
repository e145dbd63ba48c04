/** The user, peers and chats that write to the campaign's busy workspace, and what they hear back. */

import assert from "node:assert/strict";
import { NOTICE } from "../../../lib/bridge/notices.ts";
import { textOfParts } from "../../../lib/platform/messages.ts";
import type { SimMessageOptions, SimWorkspace } from "../../../lib/sim/platform/mod.ts";
import { sleep } from "../../../lib/system/time.ts";
import { answerIn } from "./agent.ts";
import type { Campaign } from "./campaign.ts";

/** Senders pause at this many unanswered messages, or the disk would grow with the backlog. */
const MAX_BACKLOG = 500;
const FAILING_SHARE = 0.02;
const FILE_SHARE = 0.02;

export interface SendingPlan {
  messages: number;
  senders: number;
  kills: number;
}

/** A message's name is its sender's number and its own, as in `3-17`. */
export class Senders implements Disposable {
  /** The answers and failures that have been heard. */
  outcomes = 0;
  /** By name, the pid of each run whose answer was heard. */
  readonly answers = new Map<string, string[]>();
  readonly sent = new Set<string>();
  readonly total: number;
  readonly #campaign: Campaign;
  readonly #me: SimWorkspace;
  readonly #plan: SendingPlan;
  readonly #peers = new Set<string>();
  /** By text, for the messages that are stored but not yet visible. */
  readonly #onVisible = new Map<string, () => void>();
  /** The senders whose channel has only their chat, and so can be answered there. */
  readonly #ownChannels = new Map<number, string>();
  readonly #sharedChats: string[] = [];
  readonly #sharedChannel: string;
  readonly #hiddenReruns: string[] = [];
  #pushModeNotices = 0;
  #isOver = false;

  constructor(campaign: Campaign, me: SimWorkspace, plan: SendingPlan) {
    const { platform } = this.#campaign = campaign;
    this.#me = me;
    this.#plan = plan;
    this.total = plan.messages - plan.messages % plan.senders;
    for (let sender = 4; sender < plan.senders; sender += 4) this.#sharedChats.push(`${sender}`);
    this.#sharedChannel = platform.addChannel(me.id, { chats: this.#sharedChats });
    platform.onNotify(({ workspaceId, text }) => workspaceId === me.id && this.#hear(text));
    platform.onMessage(({ workspaceId, text }) => {
      if (workspaceId === me.id) this.#onVisible.get(text)?.();
      else if (this.#peers.has(workspaceId)) this.#hear(text);
    });
  }

  /** Resolves once every message is visible in the inbox. */
  async sendAll(): Promise<void> {
    await Promise.all(
      Array.from({ length: this.#plan.senders }, (_, sender) => this.#send(sender)),
    );
  }

  /** Gives the id of a new peer. */
  addPeer(): string {
    const { id } = this.#campaign.platform.createWorkspace();
    this.#peers.add(id);
    return id;
  }

  /** Sends a message to a bridge in push mode, and waits for its response. */
  async push(from: string, name: string, kind: string): Promise<void> {
    this.sent.add(name);
    const { result } = await this.#campaign.platform.send(this.#me.id, `${name} ${kind}`, { from });
    if (result) this.#hear(textOfParts(result.parts));
  }

  /** Checks that nobody heard an answer twice, and gives the number that reached a chat. */
  check(failed: Set<string>): number {
    const repeated = [...this.answers].filter(([, pids]) => pids.length > 1);
    assert.deepEqual(repeated, [], "These were answered more than once, by these runs");
    assert.deepEqual(this.#hiddenReruns, [], "These ran again, and their senders were not told");
    const { platform } = this.#campaign;
    for (const chat of this.#sharedChats) {
      assert.deepEqual(platform.chatMessages(this.#sharedChannel, chat), []);
    }
    assert.equal(this.#pushModeNotices, 1, "The owner must hear once of the need for push mode");
    let reached = 0;
    for (const [sender, channel] of this.#ownChannels) {
      const isOwn = (name: string) => name.startsWith(`${sender}-`);
      const names = platform.chatMessages(channel, `${sender}`)
        .flatMap((text) => answerIn(text)?.name ?? []);
      const heard = new Set(names);
      assert.equal(heard.size, names.length, `Chat ${sender} heard an answer twice`);
      assert.ok(names.every(isOwn), `Chat ${sender} heard another's answer`);
      const lost = [...this.sent.difference(heard).difference(failed)].filter(isOwn);
      assert.deepEqual(lost, [], "These neither reached their chat nor are listed as failed");
      reached += heard.size;
    }
    return reached;
  }

  [Symbol.dispose](): void {
    this.#isOver = true;
  }

  #hear(text: string): void {
    if (text.includes("needs push mode")) return void this.#pushModeNotices++;
    this.outcomes++;
    const answer = answerIn(text);
    if (!answer) return;
    this.answers.getOrInsert(answer.name, []).push(answer.pid);
    if (answer.attempt > 1 && !text.includes(NOTICE.resumed)) this.#hiddenReruns.push(answer.name);
  }

  #originOf(sender: number): SimMessageOptions {
    if (!sender) return {};
    if (sender % 2) return { from: this.addPeer() };
    const chatId = `${sender}`;
    const chat = { channel: "telegram", chatId };
    if (this.#sharedChats.includes(chatId)) return { ...chat, channelId: this.#sharedChannel };
    const channelId = this.#campaign.platform.addChannel(this.#me.id, { chats: [chatId] });
    this.#ownChannels.set(sender, channelId);
    return { ...chat, channelId };
  }

  #nextKind(): string {
    let luck = this.#campaign.random();
    if ((luck -= FAILING_SHARE) < 0) return "fail";
    if ((luck -= FILE_SHARE) < 0) return "file";
    return luck < 2 * this.#plan.kills / this.total ? "slow" : "quick";
  }

  /** A sender waits until its message is stored, as an HTTP caller does. */
  async #send(sender: number): Promise<void> {
    const [{ platform }, { id }] = [this.#campaign, this.#me];
    const origin = this.#originOf(sender);
    const maxBacklog = Math.min(MAX_BACKLOG, this.total / 8);
    for (let n = 0; n < this.total / this.#plan.senders && !this.#isOver; n++) {
      while (!this.#isOver && this.sent.size - this.outcomes > maxBacklog) await sleep(20);
      const [name, kind] = [`${sender}-${n}`, this.#nextKind()];
      const text = `${name} ${kind}`;
      const files = kind === "file" ? [platform.storeUpload(id, "data.csv", name)] : [];
      await new Promise<void>((shown) => {
        this.#onVisible.set(text, shown);
        platform.storeMessage(id, text, { ...origin, files });
        this.sent.add(name);
      });
      this.#onVisible.delete(text);
    }
  }
}
