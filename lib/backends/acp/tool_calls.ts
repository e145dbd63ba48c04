/** Translates between an ACP agent's tool calls and the policy. */

import type * as acp from "@agentclientprotocol/sdk";
import type { Access } from "../../policy/access.ts";
import { plainWords } from "../../policy/allow_list.ts";
import { editDiff } from "../../policy/edit_diff.ts";
import type { ToolCall } from "../../policy/tool_policy.ts";
import { shellWord } from "../../system/shell_word.ts";
import { TOOL_SERVER_NAME } from "../../tools/tool_server.ts";

/** An agent may resolve these in another way than the system does. */
const AMBIGUOUS_PATH = /^~|(^|[\\/])\.\.($|[\\/])/;

const KINDS: Partial<Record<acp.ToolKind, ToolCall["kind"]>> = {
  read: "read",
  search: "read",
  edit: "edit",
  delete: "edit",
  move: "edit",
  execute: "run",
};

/** What decides how an agent's calls are read. */
export interface CallDialect {
  /** The names of the MCP servers that we gave it. */
  servers: string[];
  titleIsCommand?: boolean;
}

/** All that an agent has told of one call. A permission request may hold only what has changed. */
export interface KnownCall extends acp.ToolCallUpdate {
  /** Some agents name a tool's server only when they announce the call. */
  firstTitle?: string | null;
}

export function mergeCall(known: KnownCall | undefined, update: acp.ToolCallUpdate): KnownCall {
  const diffs = update.content?.filter(({ type }) => type === "diff");
  return {
    toolCallId: update.toolCallId,
    kind: update.kind ?? known?.kind,
    title: update.title ?? known?.title,
    firstTitle: known?.firstTitle ?? update.title,
    rawInput: update.rawInput ?? known?.rawInput,
    locations: update.locations ?? known?.locations,
    content: diffs?.length ? diffs : known?.content,
    _meta: { ...known?._meta, ...update._meta },
  };
}

export function toToolCall(call: KnownCall, dialect: CallDialect): ToolCall {
  const served = serverToolOf(call, dialect.servers);
  if (served) {
    const name = `mcp__${served.server}__${served.tool}`;
    if (served.server === TOOL_SERVER_NAME) return { kind: "workspace", name };
    return { kind: "other", name, detail: argumentsOf(call) };
  }
  const name = call.title ?? "A tool";
  const kind = KINDS[call.kind ?? "other"] ?? "other";
  const command = commandOf(call, dialect);
  // Codex calls a command that only reads a `read`.
  if (kind === "run" || (kind === "read" && command !== undefined)) {
    // A command that cannot be shown is no `run`, which the owner could be asked to approve.
    return command === undefined ? { kind: "other", name } : { kind: "run", name, command };
  }
  const diffs = call.content?.filter((part) => part.type === "diff") ?? [];
  const paths = [...new Set([...call.locations ?? [], ...diffs].map(({ path }) => path))];
  return {
    kind,
    name,
    // The policy refuses a call that names no file.
    paths: paths.some((path) => AMBIGUOUS_PATH.test(path)) ? [] : paths,
    ...kind === "other" && { detail: argumentsOf(call) },
  };
}

/** The whole change of an edit. Worked out only for a permission request, since it can be long. */
export function changeOf(call: KnownCall): string | undefined {
  const diffs = call.content?.filter((part) => part.type === "diff") ?? [];
  if (!diffs.length) return argumentsOf(call);
  return diffs.map(({ path, oldText, newText }) =>
    editDiff(path, oldText ?? undefined, newText ?? "")
  )
    .join("\n");
}

/** Below `full`, nothing is allowed for good: the next call may name another file. */
export function chooseOption(
  options: acp.PermissionOption[],
  allowed: boolean,
  access: Access,
): acp.RequestPermissionOutcome {
  const grants = access === "full" ? ["allow_once", "allow_always"] : ["allow_once"];
  const [option] = [...allowed ? grants : [], "reject_once", "reject_always"]
    .flatMap((wanted) => options.filter(({ kind }) => kind === wanted));
  return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" };
}

function commandOf(call: KnownCall, { titleIsCommand }: CallDialect): string | undefined {
  const { command } = Object(call.rawInput);
  if (typeof command === "string") return scriptOf(plainWords(command) ?? []) ?? command;
  if (Array.isArray(command)) {
    const words = command.map(String);
    return scriptOf(words) ?? words.map(shellWord).join(" ");
  }
  return titleIsCommand && call.kind === "execute" ? call.title ?? undefined : undefined;
}

/** Codex tells a command together with the shell that it starts for it. */
function scriptOf([shell = "", flag = "", script, ...rest]: string[]): string | undefined {
  const isShell = /^((\/usr)?\/bin\/)?(ba|z)?sh$/.test(shell) && /^-l?c$/.test(flag);
  return isShell && !rest.length ? script : undefined;
}

/** Gemini CLI tells a tool's arguments only in its title. */
function argumentsOf({ rawInput, title }: KnownCall): string | undefined {
  return rawInput === undefined ? title ?? undefined : JSON.stringify(rawInput, null, 2);
}

/** ACP has no field for a tool's MCP server, so each agent names it in its own way. */
function serverToolOf(
  call: KnownCall,
  servers: string[],
): { server: string; tool: string } | undefined {
  const [meta, input] = [Object(call._meta), Object(call.rawInput)];
  const gemini = meta["gemini-cli"]?.mcp;
  if (gemini) return { server: `${gemini.server_name}`, tool: `${gemini.tool_name}` };
  if (meta.is_mcp_tool_call) return { server: `${input.server}`, tool: `${input.tool}` };
  // The model can choose the title of a call that uses files or runs a command.
  const hasFixedTitle = ["other", "read", "search"].includes(call.kind ?? "other") &&
    !call.locations?.length && input.command === undefined;
  const name = meta.toolName ?? meta.claudeCode?.toolName ?? (hasFixedTitle ? call.firstTitle : "");
  for (const server of servers) {
    const id = RegExp.escape(server);
    const [, after, before] = new RegExp(
      `^(?:(?:mcp__${id}__|${id}[-_./])([\\w-]+)|([\\w-]+) \\(${id} MCP Server\\))$`,
    ).exec(`${name}`) ?? [];
    const tool = after ?? before;
    if (tool) return { server, tool };
  }
}
