import * as acp from "@agentclientprotocol/sdk";
import { MolkitError } from "../../system/errors.ts";
import { excerpt } from "../../system/text.ts";
import { VERSION } from "../../version.ts";
import type { ReplyOptions, Turn } from "../backend.ts";
import { ReplyText } from "../reply_text.ts";
import { type AgentCommand, AgentProcess, MAX_FRAME_LENGTH } from "../sessions/agent_process.ts";
import { type AgentSession, CONVERSATION_GONE } from "../sessions/session.ts";
import { promptText, senderLine } from "../turn_text.ts";
import { looserMode, type SessionState, setAskingMode, unrestrained } from "./modes.ts";
import { chooseOption, claudeAdapterMeta, isAllowed, type Restraint } from "./permissions.ts";

const LOGIN_NEEDED = -32000;

interface OpenTurn {
  words: ReplyText;
  /** A permission request may hold only what changed since the call was announced. */
  calls: Map<string, acp.ToolCallUpdate>;
  signal: AbortSignal;
  fail(error: unknown): void;
}

/** One ACP agent process with one session, so that a sender's agent can be killed alone. */
export class AcpSession implements AgentSession {
  readonly notices: string[] = [];
  readonly #process: AgentProcess;
  readonly #connection: acp.ClientConnection;
  readonly #restraint: Restraint;
  #sessionId = "";
  #resumeMethod: "session/resume" | "session/load" | undefined;
  #isRestrained = false;
  #turn: OpenTurn | undefined;

  constructor(command: AgentCommand, restraint: Restraint) {
    this.#restraint = restraint;
    this.#process = new AgentProcess(command);
    const { child } = this.#process;
    const stdin = new WritableStream<Uint8Array>({ write: (bytes) => child.write(bytes) });
    this.#connection = acp.client({ name: "molkit" })
      .onNotification("session/update", ({ params }) => this.#update(params))
      .onRequest("session/request_permission", ({ params }) => ({ outcome: this.#decide(params) }))
      .connect(acp.ndJsonStream(stdin, child.stdout, { maxMessageBytes: MAX_FRAME_LENGTH }));
  }

  get id(): string | undefined {
    return this.#resumeMethod && this.#sessionId;
  }

  get alive(): boolean {
    return this.#process.alive && !this.#connection.signal.aborted;
  }

  /** Shakes hands, resumes `id` or starts a new session, and restrains it. */
  start(id: string | undefined, mcpServers: acp.McpServer[], signal: AbortSignal): Promise<void> {
    return this.#expect(this.#start(id, mcpServers), signal);
  }

  async ask(turn: Turn, { signal, onText }: ReplyOptions): Promise<string> {
    const { agent } = this.#connection;
    const sessionId = this.#sessionId;
    const words = new ReplyText(onText);
    const fault = Promise.withResolvers<never>();
    this.#turn = { words, calls: new Map(), signal, fail: fault.reject };
    // With a line before it in the same block, a leading slash is no command.
    const text = senderLine(turn) + promptText(turn);
    const request: acp.PromptRequest = { sessionId, prompt: [{ type: "text", text }] };
    const stopped = agent.request("session/prompt", request);
    let stopReason: acp.StopReason;
    try {
      ({ stopReason } = await this.#expect(Promise.race([fault.promise, stopped]), signal));
    } catch (error) {
      this.#turn = undefined;
      agent.notify("session/cancel", { sessionId }).catch(() => {});
      await this.#process.awaitStop(stopped);
      throw error;
    }
    this.#turn = undefined;
    if (stopReason === "end_turn") return words.text;
    const notice = `The ACP agent stopped early (${excerpt(stopReason, 40)})`;
    if (!words.text) throw new MolkitError("agent_failed", notice);
    this.notices.push(notice);
    return words.text;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#process[Symbol.asyncDispose]();
    this.#connection.close();
  }

  async #start(id: string | undefined, mcpServers: acp.McpServer[]): Promise<void> {
    const { agent } = this.#connection;
    const { protocolVersion, agentCapabilities } = await agent.request("initialize", {
      protocolVersion: 1,
      clientCapabilities: {},
      clientInfo: { name: "molkit", version: VERSION },
    });
    if (protocolVersion !== 1) {
      throw new MolkitError("agent_failed", `The agent speaks ACP ${protocolVersion}, not 1`);
    }
    if (agentCapabilities?.loadSession) this.#resumeMethod = "session/load";
    if (agentCapabilities?.sessionCapabilities?.resume) this.#resumeMethod = "session/resume";
    const state = await this.#open(id, mcpServers).catch((error) => {
      if (!mcpServers.length || !refusesServers(error)) throw error;
      this.notices.push("The ACP agent takes no MCP server, so it has no workspace tools");
      return this.#open(id, []);
    });
    if (this.#restraint.access === "full") return;
    await setAskingMode(agent, this.#sessionId, state);
    this.#isRestrained = true;
  }

  async #open(id: string | undefined, mcpServers: acp.McpServer[]): Promise<SessionState> {
    const { agent } = this.#connection;
    const { directory: cwd, access } = this.#restraint;
    const request: acp.NewSessionRequest = { cwd, mcpServers, _meta: claudeAdapterMeta(access) };
    if (id !== undefined && this.#resumeMethod) {
      try {
        this.#sessionId = id;
        return await agent.request(this.#resumeMethod, { ...request, sessionId: id }) ?? {};
      } catch (error) {
        // Agents differ in the code for a lost session. A broken agent also fails the next request.
        if (!(error instanceof acp.RequestError) || refusesServers(error)) throw error;
      }
    }
    const created = await agent.request("session/new", request);
    this.#sessionId = created.sessionId;
    if (id !== undefined) this.notices.push(CONVERSATION_GONE);
    return created;
  }

  /** Waits for the agent, and gives each way in which it can fail a code. */
  async #expect<T>(answer: Promise<T>, signal: AbortSignal): Promise<T> {
    try {
      return await this.#process.expect(answer, signal);
    } catch (error) {
      if (error instanceof acp.RequestError) throw requestError(error);
      if (error instanceof acp.MessageTooLargeError) {
        throw new MolkitError("too_large", `The ACP agent sent too much: ${error.message}`);
      }
      if (signal.aborted || !this.#connection.signal.aborted) throw error;
      // A closed pipe says less than the exit that follows it.
      await this[Symbol.asyncDispose]();
      return await this.#process.expect(new Promise<never>(() => {}));
    }
  }

  #update({ sessionId, update }: acp.SessionNotification): void {
    if (sessionId !== this.#sessionId) return;
    const mode = this.#isRestrained && looserMode(update);
    if (mode) this.#process.kill(unrestrained(`it switched to the mode ${excerpt(mode, 40)}`));
    // Outside a turn, updates replay history.
    const turn = this.#turn;
    if (!turn || turn.signal.aborted) return;
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      if (update.sessionUpdate === "tool_call") turn.words.endParagraph();
      remember(turn, update);
    } else if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
      try {
        turn.words.add(update.content.text);
      } catch (error) {
        this.#turn = undefined;
        turn.fail(error);
      }
    }
  }

  #decide({ toolCall, options }: acp.RequestPermissionRequest): acp.RequestPermissionOutcome {
    if (!this.#turn || this.#turn.signal.aborted) return { outcome: "cancelled" };
    const allowed = isAllowed(remember(this.#turn, toolCall), this.#restraint);
    return chooseOption(options, allowed, this.#restraint.access);
  }
}

function remember({ calls }: OpenTurn, update: acp.ToolCallUpdate): acp.ToolCallUpdate {
  const { toolCallId } = update;
  const known = calls.get(toolCallId);
  const call = {
    toolCallId,
    kind: update.kind ?? known?.kind,
    title: update.title ?? known?.title,
    locations: update.locations ?? known?.locations,
    content: (update.content ?? known?.content)?.filter(({ type }) => type === "diff"),
  };
  calls.set(toolCallId, call);
  return call;
}

/** SDKs put the telling part of an error in `data.details`. */
function reasonOf({ message, data }: acp.RequestError): string {
  const details = (data as { details?: unknown } | undefined)?.details;
  return typeof details === "string" ? `${message}: ${details}` : message;
}

function refusesServers(error: unknown): boolean {
  return error instanceof acp.RequestError && /\bmcp ?servers?\b/i.test(reasonOf(error));
}

function requestError(error: acp.RequestError): MolkitError {
  const reason = excerpt(reasonOf(error), 500);
  return error.code === LOGIN_NEEDED
    ? new MolkitError("agent_auth", `The ACP agent needs a login: ${reason}`, {
      hint: "Run the agent by itself once and sign in, or set its API key",
    })
    : new MolkitError("agent_failed", `The ACP agent failed: ${reason}`);
}
