import { join } from "node:path";
import type { Access } from "../../backends/access.ts";
import type { BackendHost } from "../../backends/backend.ts";
import { Fence, privatePlaces } from "../../backends/private_files.ts";
import { realPath } from "../../backends/real_path.ts";
import type { Tool } from "../../system/tool.ts";
import type { AgentConfig } from "../config.ts";
import { BYTES_PER_TOKEN } from "../context_window.ts";
import { instructionPaths } from "../prompt.ts";
import { secretHider } from "../secrets.ts";
import type { Template } from "../template.ts";
import { readTools } from "./read_tools.ts";
import { shellTool } from "./shell_tool.ts";
import { Toolbox } from "./toolbox.ts";
import { WorkspaceFiles } from "./workspace_files.ts";
import { writeTools } from "./write_tools.ts";

const MAX_RESULT_CHARS = 40_000;

export interface ToolSetting {
  host: BackendHost;
  template: Template;
  directory: string;
  access: Access;
}

/** The tools that `access` allows. One result may fill an eighth of the context window. */
export async function agentTools(
  { host, template, directory, access }: ToolSetting,
  config: AgentConfig,
  contextTokens: number,
): Promise<Toolbox> {
  const maxChars = Math.min(MAX_RESULT_CHARS, Math.floor(contextTokens * BYTES_PER_TOKEN / 8));
  const hideSecrets = secretHider(host.env, host.workspace?.token);
  // Either may be a link to an innocent name in the working directory.
  const settings = ["config.yaml", ".auth_token"].map((name) =>
    realPath(join(template.directory, name))
  );
  const fence = new Fence(directory, [...privatePlaces(host), ...settings]);
  const files = new WorkspaceFiles({
    fence,
    fixed: instructionPaths(template, config),
    hideSecrets,
  });
  const tools: Tool[] = [];
  if (config.toolsEnabled) {
    tools.push(...readTools(files, maxChars));
    if (access !== "read") tools.push(...writeTools(files));
    if (access === "full") tools.push(shellTool(directory, host.env));
    if (host.workspace) {
      const { workspaceTools } = await import("../../tools/workspace_tools.ts");
      tools.push(...workspaceTools(host.workspace, fence));
    }
  }
  return new Toolbox(tools, maxChars, hideSecrets);
}
