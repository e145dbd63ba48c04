import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  type Tool as Listing,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { toMolkitError } from "../lib/system/errors.ts";
import { excerpt } from "../lib/system/text.ts";
import { onAbort } from "../lib/system/time.ts";
import type { Tool } from "../lib/system/tool.ts";
import { validate } from "../lib/system/validate.ts";

export const MAX_PENDING_CALLS = 64;

/** A server's tools, and the calls of them that are under way. */
export class ToolCalls {
  readonly #tools: Map<string, Tool>;
  readonly #running = new Map<AbortController, Promise<CallToolResult>>();
  #stopped?: Error;

  constructor(tools: Tool[]) {
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
  }

  list(): Listing[] {
    return [...this.#tools.keys()].sort().map((name) => describe(this.#tools.get(name)!));
  }

  /** Enters the tool before it first yields, so that tools see calls in the order of arrival. */
  async call(name: string, input: unknown, cancelled: AbortSignal): Promise<CallToolResult> {
    const tool = this.#tools.get(name);
    if (!tool) {
      const message = `No tool is named ${JSON.stringify(excerpt(name, 80))}`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    if (this.#running.size >= MAX_PENDING_CALLS) {
      const message = `${MAX_PENDING_CALLS} calls are pending already: wait for one to finish`;
      throw new ProtocolError(ProtocolErrorCode.InvalidRequest, message);
    }
    const controller = new AbortController();
    if (this.#stopped) controller.abort(this.#stopped);
    // The client's reason is any text, where lib/ expects an AbortError.
    using _ = onAbort(cancelled, () => controller.abort());
    const result = run(tool, input, controller.signal);
    this.#running.set(controller, result);
    try {
      return await result;
    } finally {
      this.#running.delete(controller);
    }
  }

  /** Interrupts every call, and fails any that comes later. */
  stop(reason: Error): void {
    this.#stopped = reason;
    for (const controller of this.#running.keys()) controller.abort(reason);
  }

  /** Resolves when the calls so far have returned. A cancelled one may still be tidying up. */
  async finished(): Promise<void> {
    await Promise.allSettled(this.#running.values());
  }
}

function describe({ name, description, input, effect }: Tool): Listing {
  // Without `$schema` the dialect is 2020-12 all the same, and older validators accept it too.
  const { $schema: _, ...schema } = z.toJSONSchema(input, {
    io: "input",
    override: spellOutAnyValue,
  });
  return {
    name,
    description,
    inputSchema: schema as Listing["inputSchema"],
    annotations: { readOnlyHint: effect === "read", destructiveHint: effect === "destroy" },
  };
}

/** Some clients refuse the empty schema, with which zod says that an object's values are free. */
function spellOutAnyValue({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (JSON.stringify(jsonSchema.additionalProperties) === "{}") {
    jsonSchema.additionalProperties = true;
  }
}

async function run(tool: Tool, input: unknown, signal: AbortSignal): Promise<CallToolResult> {
  try {
    signal.throwIfAborted();
    return toResult(await tool.call(validate(tool.input, input), { signal }), false);
  } catch (thrown) {
    const { message, code, hint, details } = toMolkitError(thrown);
    return toResult({ ...details, ok: false, error: message, code, hint }, true);
  }
}

function toResult(value: object, isError: boolean): CallToolResult {
  return {
    isError,
    structuredContent: { ...value },
    content: [{ type: "text", text: JSON.stringify(value) }],
  };
}
