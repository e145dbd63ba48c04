import { createHash } from "node:crypto";
import { usageError } from "../../system/errors.ts";
import { excerpt } from "../../system/text.ts";
import { chosenDirectory, ownDirectory } from "../access.ts";
import type { Backend, BackendHost } from "../backend.ts";
import { durationOption, readOptions, requiredOption, textOption } from "../options.ts";
import { ReplyText } from "../reply_text.ts";
import { TurnScope } from "../turn_scope.ts";
import { promptText } from "../turn_text.ts";
import { chat, listAgents } from "./gateway.ts";
import { gatewayAddress, gatewayUrlOption } from "./gateway_address.ts";

/** One agent of the user's running OpenClaw gateway, which keeps the conversations itself. */
export function createOpenClawBackend(options: Record<string, string>, host: BackendHost): Backend {
  const settings = readOptions("openclaw", options, {
    agent: requiredOption("agent=peers (every sender gets the tools of that OpenClaw agent)"),
    url: gatewayUrlOption,
    dir: textOption,
    timeout: durationOption("5m"),
  });
  const agent = settings.agent.toLowerCase().replace(/^openclaw[/:]/, "");
  const gateway = gatewayAddress(settings.url, host.env);
  const turns = new TurnScope("OpenClaw", settings.timeout);

  async function checkAgent(signal: AbortSignal): Promise<void> {
    const agents = await listAgents(gateway, signal);
    if (!agents.includes(agent)) {
      throw usageError(
        `OpenClaw has no agent named ${JSON.stringify(agent)}. ` +
          `Its agents: ${excerpt(agents.join(", "), 300)}`,
        "Make one with `openclaw agents add`, and give it a narrow tool profile",
      );
    }
  }

  /** Hashed, since the gateway folds case. Two workspaces on one gateway share no conversation. */
  function userKey(conversation: string): string {
    const key = JSON.stringify([host.workspace?.workspaceId ?? host.stateDirectory, conversation]);
    return `molkit-${createHash("sha256").update(key).digest("hex").slice(0, 32)}`;
  }

  const localDirectory = () => gateway.isLocal ? ownDirectory(host) : undefined;
  return {
    directory: settings.dir === undefined ? localDirectory() : chosenDirectory(host, settings.dir),
    prepare: (signal) => turns.run(signal, checkAgent),
    reply: (turn, { signal, onText }) =>
      turns.run(signal, async (signal) => {
        const words = new ReplyText(onText);
        const message = { agent, user: userKey(turn.conversation), text: promptText(turn) };
        await chat(gateway, message, words, signal);
        return { text: words.text };
      }),
    [Symbol.asyncDispose]: () => turns[Symbol.asyncDispose](),
  };
}
