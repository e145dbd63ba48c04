/** What an ACP agent is allowed at each level of access. */

import type * as acp from "@agentclientprotocol/sdk";
import { isAbsolute, relative, sep } from "node:path";
import { TOOL_SERVER_NAME } from "../../tools/tool_server.ts";
import type { Access } from "../access.ts";
import type { Fence } from "../private_files.ts";
import { realPath } from "../real_path.ts";

/** How agents title a call to a tool of ours. */
const WORKSPACE_TOOL = new RegExp(
  `^(mcp__${TOOL_SERVER_NAME}__\\w+|${TOOL_SERVER_NAME}[./]\\w+|` +
    `\\w+ \\(${TOOL_SERVER_NAME} MCP Server\\))$`,
);

export interface Restraint {
  access: Access;
  fence: Fence;
}

/** An agent may resolve these in another way than the system does. */
const AMBIGUOUS_PATH = /^~|(^|[\\/])\.\.($|[\\/])/;

function pathsOf({ locations, content }: acp.ToolCallUpdate): string[] {
  return [...locations ?? [], ...content?.filter((part) => "path" in part) ?? []]
    .map(({ path }) => path);
}

function located(path: string, { directory }: Fence): string {
  return realPath(isAbsolute(path) ? path : `${directory}${sep}${path}`);
}

/** A private file that a call names. An agent's notes on this very session are not that. */
export function privatePathOf(
  call: acp.ToolCallUpdate,
  { access, fence }: Restraint,
  sessionId: string,
): string | undefined {
  if (access === "full") return undefined;
  return pathsOf(call).map((path) => located(path, fence))
    .find((path) => fence.isPrivate(path) && !path.split(sep).includes(sessionId));
}

export function isAllowed(call: acp.ToolCallUpdate, { access, fence }: Restraint): boolean {
  if (access === "full") return true;
  const paths = pathsOf(call);
  const touchesOnly = (isFair: (name: string) => boolean) =>
    paths.length > 0 && paths.every((path) => {
      const real = located(path, fence);
      return !AMBIGUOUS_PATH.test(path) && !fence.objection(real) &&
        relative(fence.directory, real).split(sep).every(isFair);
    });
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
