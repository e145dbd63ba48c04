/** What `run` and `serve` share: from flags and the environment to an agent. */

import { join, resolve } from "node:path";
import { type Access, accessOption } from "../../../lib/backends/access.ts";
import type { AgentWorkspace } from "../../../lib/backends/backend.ts";
import { realPath } from "../../../lib/backends/real_path.ts";
import type { AgentOptions } from "../../../lib/bridge/options.ts";
import { statePaths } from "../../../lib/bridge/state.ts";
import { Agent } from "../../../lib/runtime/agent.ts";
import { loadDefinition } from "../../../lib/runtime/definition.ts";
import {
  isWritable,
  optionalWorkspace,
  stateDirectoryOf,
} from "../../../lib/runtime/deployment.ts";
import { Problems } from "../../../lib/runtime/problems.ts";
import { makePrivateDirectory } from "../../../lib/system/files.ts";
import { parseDuration } from "../../../lib/system/time.ts";
import type { RuntimeFlags, RuntimeSession } from "./session.ts";

export interface AgentFlags extends RuntimeFlags {
  model?: string;
  access?: Access;
  dir?: string;
  wait: string;
}

export class AgentLauncher {
  readonly #session: RuntimeSession;
  readonly #flags: AgentFlags;
  readonly #access: Access;
  readonly #problems = new Problems();

  constructor(session: RuntimeSession, flags: AgentFlags) {
    const { context } = session.out;
    const access = accessOption.safeParse(
      flags.access ?? (context.env.OPENCLAW_ACCESS || undefined),
    );
    if (access.error) this.#problems.add(`OPENCLAW_ACCESS ${access.error.issues[0]!.message}`);
    this.#access = access.data ?? "read";
    if (this.#access !== "full") context.drop("run");
    this.#session = session;
    this.#flags = flags;
  }

  /** Waits for the workspace's settings, and gives what a bridge needs. The caller disposes of `backend`. */
  async forWorkspace(signal: AbortSignal): Promise<AgentOptions & { backend: Agent }> {
    const { out, template, trace } = this.#session;
    const { apiUrl, model, wait } = this.#flags;
    const { startUp } = await import("../../../lib/runtime/start_up.ts");
    const { workspace, definition } = await startUp(template, {
      apiUrl,
      model,
      signal,
      problems: this.#problems,
      waitMs: parseDuration(wait, "--wait"),
      onWait: () => out.note(`Waiting up to ${wait} for files in ${template.directory}`),
    });
    for (const warning of definition.prompt.warnings) out.note(warning);
    const stateDirectory = stateDirectoryOf(template);
    const { agent } = statePaths(stateDirectory, workspace.workspaceId);
    const backend = this.#agent(stateDirectory, agent, workspace);
    return { ...workspace, stateDirectory, backend, trace };
  }

  /** An agent for a task from the command line. */
  async forLocalTask(): Promise<Agent> {
    const { template } = this.#session;
    await loadDefinition(template, this.#flags, this.#problems);
    const workspace = await optionalWorkspace(template, this.#flags.apiUrl);
    const stateDirectory = stateDirectoryOf(template);
    return this.#agent(stateDirectory, join(stateDirectory, "runtime.agent"), workspace);
  }

  #agent(allState: string, stateDirectory: string, workspace?: AgentWorkspace): Agent {
    const { out, template } = this.#session;
    const { env, cwd } = template;
    const { model, dir, config } = this.#flags;
    // Tier 1 has a read-only root and no volume for work. An agent that starts in its own state is
    // given a folder there.
    const needsRoom = env.TIER === "1" && dir === undefined && !isWritable(cwd);
    if (needsRoom) makePrivateDirectory(stateDirectory);
    const privatePaths = [allState, ...config ? [resolve(cwd, config)] : []];
    const agent = new Agent(
      { env, cwd: needsRoom ? stateDirectory : cwd, stateDirectory, privatePaths, workspace },
      { template, access: this.#access, model, dir },
    );
    if (dir === undefined && agent.directory !== realPath(cwd)) {
      out.note(`The agent works in ${agent.directory}, since ${cwd} is private or read-only`);
    }
    return agent;
  }
}
