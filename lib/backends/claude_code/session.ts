import { MolkitError } from "../../system/errors.ts";
import type { ReplyOptions, Turn } from "../backend.ts";
import { ReplyText } from "../reply_text.ts";
import { type AgentCommand, AgentProcess } from "../sessions/agent_process.ts";
import type { AgentSession } from "../sessions/session.ts";
import { promptText, senderLine } from "../turn_text.ts";
import { type Frame, refusedKey, resultError } from "./frames.ts";

export interface ClaudeSettings {
  /** Whether to grant what Claude Code asks permission for. */
  grantsAll: boolean;
  /** Whether to say who sent each message. */
  namesSender: boolean;
}

/** One Claude Code process in stream-json mode. */
export class ClaudeSession implements AgentSession {
  readonly notices: string[] = [];
  readonly #process: AgentProcess;
  readonly #settings: ClaudeSettings;
  readonly #requests = new Map<string | undefined, (response: Frame["response"]) => void>();
  #onFrame: ((frame: Frame) => void) | undefined;

  constructor(readonly id: string | undefined, command: AgentCommand, settings: ClaudeSettings) {
    this.#settings = settings;
    this.#process = new AgentProcess(command);
    this.#process.listen((frame) => this.#receive(frame));
  }

  get alive(): boolean {
    return this.#process.alive;
  }

  /** Sends a control request, which costs no model call, and gives its answer. */
  async control(request: { subtype: string }, signal: AbortSignal): Promise<unknown> {
    const request_id = crypto.randomUUID();
    const answer = Promise.withResolvers<Frame["response"]>();
    this.#requests.set(request_id, answer.resolve);
    this.#process.send({ type: "control_request", request_id, request });
    const response = await this.#process.expect(answer.promise, signal);
    if (response?.subtype === "success") return response.response;
    throw new MolkitError("agent_failed", `Claude Code refused to start: ${response?.error}`);
  }

  async ask(turn: Turn, { signal, onText }: ReplyOptions): Promise<string> {
    const uuid = crypto.randomUUID();
    const words = new TurnWords(onText);
    const result = Promise.withResolvers<Frame>();
    const fault = Promise.withResolvers<never>();
    let isWanted = true;
    this.#onFrame = (frame) => {
      // A hook or a plugin can start a turn of its own.
      if (frame.type === "result" && frame.user_message_uuids?.includes(uuid) !== false) {
        result.resolve(frame);
      }
      if (!isWanted || signal.aborted) {
        // An interrupt that comes before the turn has begun finds nothing to stop.
        if (frame.subtype === "init") this.#interrupt();
        return;
      }
      try {
        const refusal = refusedKey(frame);
        if (refusal) throw refusal;
        words.read(frame);
      } catch (error) {
        isWanted = false;
        fault.reject(error);
      }
    };
    const texts = this.#settings.namesSender && turn.origin ? [senderLine(turn)] : [];
    const content = [...texts, promptText(turn)].map((text) => ({ type: "text", text }));
    // `client_composed` keeps `@path` and `/command` plain text.
    this.#process.send({
      type: "user",
      uuid,
      client_composed: true,
      message: { role: "user", content },
    });

    let frame: Frame;
    try {
      frame = await this.#process.expect(Promise.race([fault.promise, result.promise]), signal);
    } catch (error) {
      this.#interrupt();
      await this.#process.awaitStop(result.promise);
      throw error;
    } finally {
      this.#onFrame = undefined;
    }
    if (frame.is_error) throw resultError(frame);
    return words.finished.text || (frame.result ?? "");
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#process[Symbol.asyncDispose]();
  }

  #interrupt(): void {
    const request = { subtype: "interrupt" };
    this.#process.send({ type: "control_request", request_id: crypto.randomUUID(), request });
  }

  #receive(frame: Frame): void {
    if (frame.type === "control_response") {
      this.#requests.get(frame.response?.request_id)?.(frame.response);
    } else if (frame.type === "control_request") {
      const response = { request_id: frame.request_id, ...this.#decide(frame) };
      this.#process.send({ type: "control_response", response });
    } else if (!frame.parent_tool_use_id) {
      this.#onFrame?.(frame);
    }
  }

  #decide({ request }: Frame): object {
    if (request?.subtype !== "can_use_tool") return { subtype: "error", error: "Not supported" };
    const response = this.#settings.grantsAll
      ? { behavior: "allow", updatedInput: request.input }
      : { behavior: "deny", message: "The operator has not granted this" };
    return { subtype: "success", response };
  }
}

/** A turn's text. Deltas are passed on at once, but only finished blocks make the answer. */
class TurnWords {
  readonly finished = new ReplyText();
  readonly #streamed: ReplyText;
  #wasStreamed = false;

  constructor(onText: ReplyOptions["onText"]) {
    this.#streamed = new ReplyText(onText);
  }

  read({ type, event, message }: Frame): void {
    if (event?.type === "message_start") this.#endParagraph();
    if (event?.delta?.type === "text_delta") {
      this.#streamed.add(event.delta.text ?? "");
      this.#wasStreamed = true;
    }
    // Claude Code dresses its own error messages as the assistant's.
    if (type !== "assistant" || message?.model === "<synthetic>") return;
    for (const { text = "" } of message?.content ?? []) {
      this.finished.add(text);
      // After a broken stream, Claude Code fetches the answer whole.
      if (!this.#wasStreamed) this.#streamed.add(text);
    }
  }

  #endParagraph(): void {
    this.finished.endParagraph();
    this.#streamed.endParagraph();
    this.#wasStreamed = false;
  }
}
