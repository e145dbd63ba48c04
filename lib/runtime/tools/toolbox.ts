import { jsonSchema, type ToolSet } from "ai";
import * as z from "zod";
import { toMolkitError } from "../../system/errors.ts";
import type { Tool } from "../../system/tool.ts";
import { validate } from "../../system/validate.ts";

/** One use of a tool. */
export interface ToolUse {
  name: string;
  input: unknown;
  /** What the model was told. */
  output: string;
  ok: boolean;
  duration_ms: number;
}

/** The tools of one turn: how they are described to the model, and how a call is carried out. */
export class Toolbox {
  /** With no `execute`, `ai` hands each call back to our loop. */
  readonly declarations: ToolSet = {};
  readonly #tools: Map<string, Tool>;
  readonly #maxChars: number;
  readonly #hideSecrets: (text: string) => string;
  /** What the declarations take of the context window. */
  readonly bytes: number = 0;

  constructor(tools: Tool[], maxChars: number, hideSecrets: (text: string) => string) {
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.#maxChars = maxChars;
    this.#hideSecrets = hideSecrets;
    for (const { name, description, input } of tools) {
      const { $schema: _, ...schema } = z.toJSONSchema(input, { io: "input", target: "draft-7" });
      this.declarations[name] = { description, inputSchema: jsonSchema(schema as object) };
      this.bytes += JSON.stringify([name, description, schema]).length;
    }
  }

  /** Never rejects: a failure is news for the model, which can try another way. */
  async use(name: string, input: unknown, signal: AbortSignal): Promise<ToolUse> {
    const start = performance.now();
    let output: string;
    let ok = true;
    try {
      signal.throwIfAborted();
      const tool = this.#tools.get(name);
      if (!tool) throw new Error(`No such tool. The tools: ${[...this.#tools.keys()].join(", ")}`);
      output = textOf(await tool.call(validate(tool.input, input), { signal }));
    } catch (thrown) {
      const { message, hint } = toMolkitError(thrown);
      [ok, output] = [false, `Error: ${message}${hint ? `. ${hint}` : ""}`];
    }
    output = shortened(this.#hideSecrets(output), this.#maxChars).toWellFormed();
    return { name, input, output, ok, duration_ms: Math.round(performance.now() - start) };
  }
}

/** A lone `text` goes as it is, since JSON's escapes cost tokens and confuse an edit. */
function textOf(result: object): string {
  const isPlain = Object.keys(result).length === 1 && "text" in result;
  return isPlain ? String(result.text) : JSON.stringify(result);
}

/** Keeps both ends, because a command's verdict comes last. */
function shortened(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const half = Math.floor(maxChars / 2);
  const gap = `\n[${text.length - 2 * half} characters are left out here.]\n`;
  return text.slice(0, half) + gap + text.slice(-half);
}
