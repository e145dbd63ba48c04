import type { Access } from "../access.ts";
import {
  ONE_CONVERSATION_ENV,
  RESTRAINED_TOOLS,
  SECRET_RULES,
  WORKSPACE_TOOLS_RULE,
} from "../claude_code/launch.ts";

/** Holds Claude's adapter to the limits of the `claude-code` backend. Other agents ignore it. */
export function claudeAdapterMeta(access: Access, temporary: boolean): Record<string, unknown> {
  const restraints = access !== "full" && {
    tools: RESTRAINED_TOOLS[access],
    disallowedTools: SECRET_RULES,
    settingSources: [],
    strictMcpConfig: true,
    allowDangerouslySkipPermissions: false,
    extraArgs: { restricted: null, "disable-slash-commands": null },
  };
  const options = {
    verbatimPrompts: true,
    // Otherwise it pays for a model call to make one up.
    title: "molkit",
    persistSession: !temporary,
    allowedTools: [WORKSPACE_TOOLS_RULE],
    env: ONE_CONVERSATION_ENV,
    ...restraints,
  };
  return { claudeCode: { options } };
}
