import type * as acp from "@agentclientprotocol/sdk";
import { MolkitError } from "../../system/errors.ts";
import { excerpt } from "../../system/text.ts";
import type { AcpConnection } from "./connection.ts";

/**
 * The modes in which an agent asks before it changes or runs anything, strictest first. `plan` is
 * not one: in some agents it still runs commands unasked.
 */
const ASKING_MODES: readonly string[] = ["read-only", "default", "manual", "ask"];

/** What an agent says of a session that it has opened. */
export type SessionState = Pick<acp.NewSessionResponse, "modes" | "configOptions">;

type Selector = Extract<acp.SessionConfigOption, { type: "select" }>;

/** Newer agents offer their modes as a configuration option instead. */
function modeSelector(options: SessionState["configOptions"]): Selector | undefined {
  return options?.find((option): option is Selector =>
    option.category === "mode" && option.type === "select"
  );
}

export function unrestrained(reason: string): MolkitError {
  return new MolkitError("agent_unrestrained", `The ACP agent cannot be restrained: ${reason}`, {
    hint: "If every sender may use it with your rights, pass --backend-opt access=full",
  });
}

/** Puts the session in a mode in which the agent asks first, or throws if it has none. */
export async function setAskingMode(
  agent: AcpConnection,
  sessionId: string,
  { modes, configOptions }: SessionState,
): Promise<void> {
  const selector = modeSelector(configOptions);
  const offered = modes?.availableModes.map(({ id }) => id) ??
    selector?.options.flatMap((each) => "options" in each ? each.options : [each])
      .map(({ value }) => value) ??
    [];
  const mode = ASKING_MODES.find((id) => offered.includes(id));
  if (!mode) {
    const list = excerpt(offered.join(", "), 200) || "none";
    throw unrestrained(`it has no mode that is known to ask before it acts (its modes: ${list})`);
  }
  await (modes
    ? agent.request("session/set_mode", { sessionId, modeId: mode })
    : agent.request("session/set_config_option", {
      sessionId,
      configId: selector!.id,
      value: mode,
    }));
}

/** The mode that an update moves the session to, if it is one in which the agent need not ask. */
export function looserMode(update: acp.SessionUpdate): string | undefined {
  const mode = update.sessionUpdate === "current_mode_update"
    ? update.currentModeId
    : update.sessionUpdate === "config_option_update"
    ? modeSelector(update.configOptions)?.currentValue
    : undefined;
  return mode === undefined || ASKING_MODES.includes(mode) ? undefined : mode;
}
