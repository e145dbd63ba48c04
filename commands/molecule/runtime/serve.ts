import { tokenPath } from "../../../lib/runtime/deployment.ts";
import { writePrivateFile } from "../../../lib/system/files.ts";
import type { Context } from "../../context.ts";
import { runBridgeCommand } from "../bridge/run.ts";
import { type AgentFlags, AgentLauncher } from "./agent_launcher.ts";
import { openRuntime } from "./session.ts";

export async function serve(context: Context, flags: AgentFlags): Promise<void> {
  const session = await openRuntime(context, flags);
  const { stop } = context.interrupts();
  const bridge = await new AgentLauncher(session, flags).forWorkspace(stop).catch((error) => {
    if (error !== stop.reason) throw error;
  });
  if (!bridge) return;
  await using _agent = bridge.backend;
  session.out.note(`molecule runtime serve: workspace=${bridge.workspaceId} api=${bridge.apiUrl}`);
  await runBridgeCommand(context, session.out.format, {
    ...bridge,
    onToken: (token) => writePrivateFile(tokenPath(session.template), token),
  });
}
