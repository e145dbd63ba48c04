import { Client, type Tool } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import assert from "node:assert/strict";
import type { Program } from "../../lib/system/process.ts";
import { programCommand, type Running, type Sandbox } from "../support/sandbox.ts";
import { until } from "../support/waiting.ts";

export const VERSIONS = ["2025-06-18", "2025-11-25", "2026-07-28"];

export function serverCommand(program: "molecule" | "molty", args: string[] = []): Program {
  const { command, args: lead } = programCommand(program);
  return { command, args: [...lead, "mcp", ...args] };
}

/** The official client, over real pipes to a server in the sandbox. */
export async function connect(
  sandbox: Sandbox,
  { command, args, env = {} }: Program & { env?: Record<string, string> },
  version = "2025-11-25",
) {
  const client = new Client(
    { name: "test", version: "1" },
    version >= "2026"
      ? { versionNegotiation: { mode: { pin: version } } }
      : { supportedProtocolVersions: [version] },
  );
  await client.connect(
    new StdioClientTransport({
      command,
      args,
      cwd: sandbox.cwd,
      env: { ...sandbox.env, ...env },
      stderr: "ignore",
    }),
  );
  async function call(name: string, input: Record<string, unknown>, isError: boolean) {
    const result = await client.callTool({ name, arguments: input });
    const { text } = result.content[0] as { text: string };
    assert.equal(result.isError, isError, text);
    assert.deepEqual(JSON.parse(text), result.structuredContent);
    return JSON.parse(text);
  }
  return {
    client,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    /** The result of a call that must succeed. */
    call: (name: string, input = {}) => call(name, input, false),
    /** The result of a call that must fail. */
    async failure(name: string, input = {}) {
      const result = await call(name, input, true);
      assert.equal(result.ok, false);
      return result;
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

/** A client that writes its own lines, for what the official one would never send or do. */
export class RawClient {
  constructor(readonly server: Running) {}

  static async over(server: Running) {
    const client = new RawClient(server);
    const clientInfo = { name: "raw", version: "1" };
    const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
    await client.send({ id: "start", method: "initialize", params });
    await client.reply("start");
    await client.send({ method: "notifications/initialized" });
    return client;
  }

  /** Sends all the messages in one write. */
  send(...messages: object[]) {
    const lines = messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    return this.server.write(lines.join(""));
  }

  /** Every whole line so far. One that is not JSON-RPC fails the test. */
  get messages() {
    const messages = this.server.stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line));
    for (const message of messages) assert.equal(message.jsonrpc, "2.0");
    return messages;
  }

  reply(id: unknown) {
    return until(() => this.messages.find((message) => message.id === id));
  }

  async result(id: unknown) {
    return (await this.reply(id)).result.structuredContent;
  }
}

export function toolCall(id: unknown, name: string, input = {}) {
  return { id, method: "tools/call", params: { name, arguments: input } };
}

export function cancellation(requestId: unknown) {
  return { method: "notifications/cancelled", params: { requestId, reason: "no longer wanted" } };
}

/** Checks what every client needs of a tool list, and what a model needs to use it unaided. */
export function assertUsable(tools: Tool[]) {
  assert.ok(tools.length);
  for (const { name, description, inputSchema, annotations } of tools) {
    const { type, properties, required: _, additionalProperties, ...rest } = inputSchema;
    assert.deepEqual([type, additionalProperties, rest], ["object", false, {}], name);
    assert.ok(description, name);
    assert.equal(typeof annotations?.readOnlyHint, "boolean", name);
    assert.equal(typeof annotations?.destructiveHint, "boolean", name);
    for (const [key, property] of Object.entries(properties!)) {
      assert.ok((property as { description?: string }).description, `${name}.${key}`);
    }
  }
}
