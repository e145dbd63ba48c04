import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  ProtocolErrorCode,
  type RequestId,
  type Transport,
} from "@modelcontextprotocol/server";
import { tooLarge } from "../lib/system/streams.ts";
import { splitFrames } from "./frames.ts";

export const MAX_MESSAGE_BYTES = 256 * 1024;

/** The two ends of a server's pipe to its client. */
export interface Pipes {
  input: ReadableStream<Uint8Array>;
  output: {
    write(text: string): void;
    /** Aborts when a write finds that the reader has gone. */
    readonly closed: AbortSignal;
  };
}

/**
 * JSON-RPC, one message a line. The SDK's own stdio transport drops calls in flight when the input
 * ends, says nothing about a bad line and dies of a long one. This one answers them all.
 */
export class Wire implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  readonly #pipes: Pipes;
  readonly #unanswered = new Set<RequestId>();
  #onAnswered?: () => void;

  constructor(pipes: Pipes) {
    this.#pipes = pipes;
  }

  start(): Promise<void> {
    return Promise.resolve();
  }

  close(): Promise<void> {
    this.onclose?.();
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.#write(message);
    if (!("method" in message)) this.#settle(message.id);
    return Promise.resolve();
  }

  /** Hands over messages until the input ends. */
  async read(): Promise<void> {
    const decoder = new TextDecoder();
    for await (const { bytes, cut } of splitFrames(this.#pipes.input, MAX_MESSAGE_BYTES)) {
      const line = decoder.decode(bytes);
      if (cut) this.#refuse(idAtEdge(line), tooLarge("The message", MAX_MESSAGE_BYTES).message);
      else if (line.trim()) this.#receive(line);
    }
  }

  /** Resolves once every request so far has been answered or cancelled. */
  answered(): Promise<void> {
    return new Promise((resolve) => this.#unanswered.size ? this.#onAnswered = resolve : resolve());
  }

  #receive(line: string): void {
    let value: { id?: unknown } | null | undefined;
    let message: JSONRPCMessage;
    try {
      value = JSON.parse(line);
      message = parseJSONRPCMessage(value);
    } catch {
      return value === undefined
        ? this.#refuse(null, "The line is not JSON", ProtocolErrorCode.ParseError)
        : this.#refuse(value?.id, "The line is not one JSON-RPC 2.0 message");
    }
    // A subscription stays open for good, so there is no answer to wait for.
    if ("method" in message && message.method !== "subscriptions/listen") {
      if ("id" in message) {
        if (this.#unanswered.has(message.id)) return this.#refuse(message.id, "That id is in use");
        this.#unanswered.add(message.id);
      } else if (message.method === "notifications/cancelled") {
        this.#settle(message.params?.requestId as RequestId | undefined);
      }
    }
    this.onmessage?.(message);
  }

  #settle(id: RequestId | undefined): void {
    if (id !== undefined) this.#unanswered.delete(id);
    if (!this.#unanswered.size) this.#onAnswered?.();
  }

  #refuse(id: unknown, message: string, code = ProtocolErrorCode.InvalidRequest): void {
    const known = typeof id === "string" || typeof id === "number";
    this.#write({ jsonrpc: "2.0", id: known ? id : null, error: { code, message } });
  }

  #write(message: object): void {
    this.#pipes.output.write(`${JSON.stringify(message)}\n`);
  }
}

const ID = String.raw`"id"\s*:\s*(-?\d+|"[\w .:/-]*")`;
const FLAT_MEMBER = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"]*"`;
const LEADING_ID = new RegExp(String.raw`^\s*\{\s*(?:${FLAT_MEMBER}\s*,\s*)*${ID}`);
const TRAILING_ID = new RegExp(String.raw`,\s*${ID}\s*(?:,\s*${FLAT_MEMBER}\s*)*\}\s*$`);

/**
 * The id of a message whose middle is missing, so that its sender fails at once instead of timing
 * out. It stands before or after `params`, the only member that can be long.
 */
function idAtEdge(edges: string): string | number | undefined {
  const id = (LEADING_ID.exec(edges) ?? TRAILING_ID.exec(edges))?.[1];
  return id?.startsWith('"') ? id.slice(1, -1) : id && Number(id);
}
