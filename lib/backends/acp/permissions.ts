/** What an ACP agent is allowed at each level of access. */

import type * as acp from "@agentclientprotocol/sdk";
import { isAbsolute, relative, sep } from "node:path";
import { TOOL_SERVER_NAME } from "../../tools/tool_server.ts";
import { type Access, CREDENTIAL_FILES, isInside, realPath } from "../access.ts";
import {
  CREDENTIAL_RULES,
  ONE_CONVERSATION_ENV,
  RESTRAINED_TOOLS,
  WORKSPACE_TOOLS_RULE,
} from "../claude_code/launch.ts";

/**
 * The modes in which an agent asks before it changes or runs anything, strictest first. `plan` is
 * not one: in some agents it still runs commands unasked.
 */
export const ASKING_MODES: readonly string[] = ["read-only", "default", "manual", "ask"];

/** How agents title a call to a tool of ours. */
const WORKSPACE_TOOL = new RegExp(
  `^(mcp__${TOOL_SERVER_NAME}__\\w+|${TOOL_SERVER_NAME}[./]\\w+|` +
    `\\w+ \\(${TOOL_SERVER_NAME} MCP Server\\))$`,
);

export interface Restraint {
  access: Access;
  /** A real path. */
  directory: string;
}

/** The names from `directory` down to where `path` really leads, or undefined if that is outside. */
function namesWithin(directory: string, path: string): string[] | undefined {
  // An agent may resolve these in another way than the system does.
  if (/^~|(^|[\\/])\.\.($|[\\/])/.test(path)) return undefined;
  const real = realPath(isAbsolute(path) ? path : `${directory}${sep}${path}`);
  return isInside(directory, real) ? relative(directory, real).toLowerCase().split(sep) : undefined;
}

export function isAllowed(call: acp.ToolCallUpdate, { access, directory }: Restraint): boolean {
  if (access === "full") return true;
  const paths = [...call.locations ?? [], ...call.content?.filter((part) => "path" in part) ?? []]
    .map(({ path }) => path);
  const touchesOnly = (isFair: (name: string) => boolean) =>
    paths.length > 0 && paths.every((path) =>
      namesWithin(directory, path)
        ?.every((name) => isFair(name) && !CREDENTIAL_FILES.includes(name))
    );
  switch (call.kind ?? "other") {
    case "read":
    case "search":
      return touchesOnly(() => true);
    case "edit":
    case "delete":
    case "move":
      // Git and the agents keep hooks and settings under dotted names: an edit there runs code.
      return access === "edit" && touchesOnly((name) => name !== "" && !name.startsWith("."));
    case "other":
      return WORKSPACE_TOOL.test(call.title ?? "");
    default:
      return false;
  }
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

/** Holds Claude's adapter to the limits of the `claude-code` backend. Other agents ignore it. */
export function claudeAdapterMeta(access: Access): Record<string, unknown> {
  const restraints = access !== "full" && {
    tools: RESTRAINED_TOOLS[access],
    disallowedTools: CREDENTIAL_RULES,
    settingSources: [],
    strictMcpConfig: true,
    allowDangerouslySkipPermissions: false,
    extraArgs: { restricted: null, "disable-slash-commands": null },
  };
  const options = {
    verbatimPrompts: true,
    // Otherwise it pays for a model call to make one up.
    title: "molkit",
    allowedTools: [WORKSPACE_TOOLS_RULE],
    env: ONE_CONVERSATION_ENV,
    ...restraints,
  };
  return { claudeCode: { options } };
}
