import type * as acp from "@agentclientprotocol/sdk";
import type { ReplyOptions, Turn, TurnUsage } from "../../agent/backend.ts";
import { promptText, senderLine } from "../../agent/turn_text.ts";
import type { FileScope } from "../../policy/private_files.ts";
import { hasCode, MolkitError } from "../../system/errors.ts";
import { excerpt } from "../../system/text.ts";
import { abortable } from "../../system/time.ts";
import { NO_TOOLS_NOTICE } from "../../tools/tool_endpoint.ts";
import { TOOL_SERVER_NAME } from "../../tools/tool_server.ts";
import type { TurnLimits } from "../limits.ts";
import type { AgentProcess } from "../sessions/agent_process.ts";
import { type AgentSession, CONVERSATION_GONE } from "../sessions/session.ts";
import { AcpConnection, turnError } from "./connection.ts";
import { type OpenedSession, openSession, type SessionPlan } from "./handshake.ts";
import { type Lateness, LateOutput } from "./late_output.ts";
import { askingModes, newMode, unrestrained } from "./modes.ts";
import { Notices } from "./notices.ts";
import { OpenTurn } from "./open_turn.ts";
import { textOf, TurnWords } from "./turn_words.ts";
import { UsageMeter } from "./usage.ts";

/** How often in one turn an agent that stopped at a refusal is told to go on. */
const MAX_CONTINUATIONS = 5;
/** Short of the minute after which many agents drop a call, and with it a peer's answer. */
const MAX_TOOL_WAIT_S = 50;
/** Late words come in pieces, which make one warning if they are this close. */
const GATHER_MS = 300;
const LATE_WORDS = "The agent said this outside its turn, so it is in no answer: ";

export interface SessionParts {
  process: AgentProcess;
  plan: SessionPlan;
  /** The briefing as it is now, which may have changed since the session began. */
  briefing(scope: FileScope, signal: AbortSignal): Promise<string>;
  hideSecrets(text: string): string;
  /** What lives as long as the process. The session disposes of it. */
  resources: AsyncDisposable;
  lateness: Lateness;
  /** Takes at once what the agent says between turns. Without it, the next turn reports that. */
  warn?(message: string): void;
  /** Takes the notices that are left when the session ends. */
  onUnreported(notices: string[]): void;
}

/** One ACP agent process with one session, so that a sender's agent can be killed alone. */
export class AcpSession implements AgentSession {
  readonly #parts: SessionParts;
  readonly #agent: AcpConnection;
  readonly #notices = new Notices();
  readonly #late: LateOutput;
  #opened: OpenedSession | undefined;
  #meter: UsageMeter | undefined;
  #toldBriefing = "";
  #hasCheckedTools = false;
  #earlierMessages: Set<string> = new Set();
  #turn: OpenTurn | undefined;
  #warning: ReturnType<typeof setTimeout> | undefined;
  #failTurn: ((error: unknown) => void) | undefined;

  constructor(parts: SessionParts) {
    this.#parts = parts;
    this.#late = new LateOutput(parts.lateness);
    this.#agent = new AcpConnection(parts.process, parts.plan.profile, {
      onUpdate: (notification) => this.#update(notification),
      onPermission: (request) =>
        this.#turn && !this.#turn.options.signal.aborted
          ? this.#turn.decide(request)
          : Promise.resolve({ outcome: "cancelled" }),
      onStray: (text) => this.#notices.add(`The agent printed: ${text}`),
    });
  }

  get id(): string | undefined {
    return this.#opened?.canResume && !this.#parts.plan.temporary ? this.#opened.id : undefined;
  }

  get alive(): boolean {
    return this.#parts.process.alive;
  }

  get version(): string | undefined {
    return this.#opened?.version;
  }

  get notices(): string[] {
    return this.#notices.list;
  }

  async start(signal: AbortSignal): Promise<void> {
    const { plan } = this.#parts;
    const opened = this.#opened = await abortable(openSession(this.#agent, plan), signal);
    const isResumed = opened.id === plan.id;
    this.#meter = new UsageMeter({ addsUp: plan.profile.usageAddsUp, isResumed });
    if (opened.isBriefed) this.#toldBriefing = plan.briefing;
    if (plan.id !== undefined && !isResumed) this.#notices.add(CONVERSATION_GONE);
    for (const name of Object.keys(plan.servers.project)) {
      if (opened.servers.includes(name)) continue;
      this.#notices.add(`The agent takes no MCP server of the kind of the project's ${name}`);
    }
    // An agent that loads a session replays its history, and may answer before it has finished.
    if (isResumed) this.#late.ended();
  }

  async ask(turn: Turn, options: ReplyOptions, { policy, scope }: TurnLimits): Promise<string> {
    const { plan: { profile, servers, dependsOnAsking }, hideSecrets } = this.#parts;
    const [briefing] = await Promise.all([
      this.#parts.briefing(scope, options.signal),
      this.#late.readyForPrompt(options.signal),
    ]);
    const news = briefing && briefing !== this.#toldBriefing
      ? `[From the operator]\n${briefing}\n\n`
      : "";
    const words = new TurnWords(profile, this.#notices, options.onText);
    const dialect = {
      servers: [...new Set([TOOL_SERVER_NAME, ...this.#opened!.servers])],
      titleIsCommand: profile.titleIsCommand,
    };
    const open = this.#turn = new OpenTurn(options, words, { policy, dialect, dependsOnAsking });
    const maxWaitS = profile.waitsForTools ? undefined : MAX_TOOL_WAIT_S;
    await using _tools = servers.endpoint?.serveTurn({
      ...options,
      conversation: turn.conversation,
      scope,
      hideSecrets,
      maxWaitS,
    });
    try {
      // With a line before it in the same block, a leading slash is no command.
      let stopReason = await this.#prompt(open, news + senderLine(turn) + promptText(turn));
      this.#toldBriefing = briefing;
      for (let n = 0; n < MAX_CONTINUATIONS && endedAtRefusal(open, stopReason); n++) {
        stopReason = await this.#prompt(open, continuation(open.lastRefusals.splice(0)));
      }
      this.#checkTools();
      if (words.failure !== undefined) throw turnError(profile, words.failure);
      if (stopReason === "end_turn" || endedAtRefusal(open, stopReason)) return words.text;
      if (stopReason === "max_tokens" && words.text) return words.cutOff();
      const reason = excerpt(`${stopReason}`, 40);
      throw new MolkitError("agent_failed", `${profile.name} stopped early (${reason})`);
    } finally {
      this.#turn = undefined;
      this.#earlierMessages = words.messageIds;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#parts.process[Symbol.asyncDispose]();
    await this.#parts.resources[Symbol.asyncDispose]();
    clearTimeout(this.#warning);
    this.#warn();
    if (this.notices.length) this.#parts.onUnreported(this.notices.splice(0));
  }

  async #prompt(turn: OpenTurn, text: string): Promise<acp.StopReason> {
    const { signal } = turn.options;
    const sessionId = this.#opened!.id;
    const fault = Promise.withResolvers<never>();
    this.#failTurn = fault.reject;
    const stopped = this.#agent.request("session/prompt", {
      sessionId,
      prompt: [{ type: "text", text }],
    }).finally(() => this.#late.ended());
    const settled = stopped.then(async (response) => {
      await this.#late.settled(signal);
      return response;
    });
    try {
      const response = await abortable(Promise.race([fault.promise, settled]), signal);
      this.#report(turn, this.#meter!.ofTokens(Object(response).usage));
      return response.stopReason;
    } catch (error) {
      this.#turn = undefined;
      await this.#interrupt(turn, stopped);
      // Codex tells the reason in a remark, and then fails the prompt with none.
      const reason = hasCode(error, "agent_failed") ? turn.words.failure : undefined;
      throw reason === undefined ? error : turnError(this.#parts.plan.profile, reason);
    }
  }

  async #interrupt(turn: OpenTurn, stopped: Promise<acp.PromptResponse>): Promise<void> {
    const { process, plan } = this.#parts;
    this.#agent.cancel(this.#opened!.id);
    await process.awaitStop(
      stopped.then((response) => this.#report(turn, this.#meter!.ofTokens(Object(response).usage))),
    );
    // Most agents leave a cancelled turn's commands running. The next turn resumes the session.
    const mayHaveChildren = turn.usedTools && !plan.profile.endsItsCommands;
    if (mayHaveChildren && this.id !== undefined) await process.kill();
  }

  #checkTools(): void {
    const { endpoint } = this.#parts.plan.servers;
    if (endpoint && !endpoint.wasListed && !this.#hasCheckedTools) {
      this.#notices.add(NO_TOOLS_NOTICE);
    }
    this.#hasCheckedTools = true;
  }

  #report(turn: OpenTurn, usage: TurnUsage | undefined): void {
    if (usage) turn.options.onActivity?.({ type: "usage", usage });
  }

  #update({ sessionId, update }: acp.SessionNotification): void {
    const turn = this.#turn?.options.signal.aborted ? undefined : this.#turn;
    turn?.options.onAlive?.();
    if (update.sessionUpdate === "notice") {
      const { title, description } = update;
      return this.#notices.add(`The agent remarked: ${title}. ${description ?? ""}`);
    }
    // Until the session is open, updates replay its history.
    if (!this.#opened) return;
    const isOurs = sessionId === this.#opened.id;
    if (update.sessionUpdate === "agent_message_chunk") {
      return this.#hear(update, isOurs ? turn : undefined);
    }
    if (!isOurs) return;
    const mode = this.#opened.isAsking && newMode(update);
    if (mode && !askingModes(this.#parts.plan.profile).includes(mode)) {
      throw unrestrained(`it switched to the mode ${excerpt(mode, 40)}`);
    }
    if (update.sessionUpdate === "usage_update") {
      // A cost that comes between turns is counted with the next report.
      if (turn) this.#report(turn, this.#meter!.ofCost(update.cost));
    } else if (
      update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update"
    ) {
      turn?.track(update);
    } else if (/^(agent_thought_chunk|user_message_chunk|plan)$/.test(update.sessionUpdate)) {
      turn?.words.interrupt();
    }
  }

  #noteLateWords(text: string): void {
    this.#notices.addWords(LATE_WORDS, text);
    clearTimeout(this.#warning);
    if (this.#parts.warn) this.#warning = setTimeout(() => this.#warn(), GATHER_MS);
  }

  #warn(): void {
    const { warn, hideSecrets } = this.#parts;
    if (warn && this.notices.length) warn(hideSecrets(this.notices.splice(0).join("\n")));
  }

  #hear(chunk: acp.ContentChunk, turn: OpenTurn | undefined): void {
    const text = textOf(chunk.content);
    const isInTurn = turn && !this.#earlierMessages.has(chunk.messageId ?? "");
    if (text) this.#late.heard(Boolean(isInTurn), chunk.messageId);
    if (!isInTurn) return text ? this.#noteLateWords(text) : undefined;
    // Qwen Code counts the tokens of each request on a chunk with no words.
    this.#report(turn, this.#meter!.ofTokens(chunk._meta?.usage));
    try {
      if (turn.words.addChunk(chunk)) turn.lastRefusals.length = 0;
    } catch (error) {
      this.#turn = undefined;
      this.#failTurn?.(error);
    }
  }
}

/** Most agents take a refusal to mean that the user wants to say something, and stop. */
function endedAtRefusal({ lastRefusals }: OpenTurn, stopReason: acp.StopReason): boolean {
  return lastRefusals.length > 0 && (stopReason === "end_turn" || stopReason === "cancelled");
}

function continuation(reasons: string[]): string {
  return `[From the operator]\nThis was refused: ${reasons.join("; ")}\n` +
    "Do not try it in another way. Do what you can without it, and then answer.";
}
