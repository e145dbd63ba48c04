import { createBackend } from "../../../lib/backends/create.ts";
import { bridgeSettings } from "../../../lib/bridge/bridge.ts";
import type { BridgeEvent } from "../../../lib/bridge/events.ts";
import type { PushOptions } from "../../../lib/bridge/options.ts";
import { demandsSecret } from "../../../lib/bridge/push_policy.ts";
import { defaultStateDirectory, statePaths } from "../../../lib/bridge/state.ts";
import { Workload } from "../../../lib/bridge/workload.ts";
import { hasCode, messageOf, MolkitError, usageError } from "../../../lib/system/errors.ts";
import { parseListenAddress } from "../../../lib/system/listen.ts";
import { validate } from "../../../lib/system/validate.ts";
import type { StandIn } from "../../../lib/voice/stand_in.ts";
import { type BackendFlags, backendOptions } from "../../backend_flags.ts";
import type { Context } from "../../context.ts";
import { type GlobalFlags, openSession, type Session } from "../session.ts";
import { startsPrograms } from "./permissions.ts";
import { runBridgeCommand } from "./run.ts";

interface ConnectFlags extends GlobalFlags, BackendFlags {
  token?: string;
  concurrency?: number;
  intervalMs?: number;
  sinceSecs?: number;
  mode: "poll" | "push";
  listen?: string;
  publicUrl?: string;
  allowNoSecret?: boolean;
  molty?: boolean;
  dryRun?: boolean;
}

const asFlag = (name: string) => `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`;

export async function connect(name: string, flags: ConnectFlags, context: Context): Promise<void> {
  if (!startsPrograms(flags) && !flags.molty) context.drop("run");
  const settings = validate(bridgeSettings, flags, asFlag);
  const push = pushOptions(flags);
  const session = await openSession(flags, context);
  const { apiUrl, format, trace } = session;
  const access = await session.workspace(name, flags.token);
  const { workspaceId } = access;
  const workspace = { ...access, orgId: session.orgId, apiUrl };
  const stateDirectory = defaultStateDirectory(context.env);
  await using backend = await createBackend(flags.backend, backendOptions(flags), {
    env: context.env,
    cwd: context.cwd,
    stateDirectory: statePaths(stateDirectory, workspaceId).agent,
    // A config file under its usual name is private by that name.
    privatePaths: flags.config ? [flags.config] : [],
    workspace: { ...workspace, molecule: context.self },
  });

  const summary = { workspace: workspaceId, backend: flags.backend, mode: flags.mode, api: apiUrl };
  if (format === "table") {
    const fields = Object.entries(summary).map(([key, value]) => `${key}=${value}`);
    session.note(`molecule connect: ${fields.join(" ")}`);
    if (backend.directory) session.note(`The agent works in ${backend.directory}`);
  }
  if (flags.dryRun) {
    return await session.print({ ...summary, directory: backend.directory }, () => "");
  }

  await using standIn = flags.molty ? await openMolty(session) : undefined;
  await runBridgeCommand(context, format, {
    ...settings,
    ...workspace,
    push,
    backend,
    stateDirectory,
    trace,
    onEvent: standIn && mirrorOn(standIn),
    onToken: (token) => keepToken(session, workspaceId, token),
  }).catch((cause) => {
    const saved = hasCode(cause, "unauthorized") && session.credentials.read(workspaceId);
    if (!saved || saved.token === access.token) throw cause;
    throw new MolkitError("unauthorized", cause.message, {
      cause,
      hint: "Another token is saved for it. To use that, leave out --token and " +
        "unset MOLECULE_WORKSPACE_TOKEN",
    });
  });
}

/** The platform shows a token once. If it cannot be saved, exiting would lose the only copy. */
async function keepToken(session: Session, workspaceId: string, token: string): Promise<void> {
  const { credentials, context } = session;
  try {
    const path = await credentials.save({ ...credentials.read(workspaceId), token }, workspaceId);
    session.note(`The platform issued a new token. Give no other from now on: it is in ${path}`);
  } catch (error) {
    const advice = context.stderr.isTerminal
      ? `Keep it, for MOLECULE_WORKSPACE_TOKEN: ${token}`
      : "If the next start is refused, make another in the workspace's settings";
    session.note(
      `${messageOf(error)}\nThe platform issued a new token, which is not saved. ${advice}`,
    );
  }
}

function pushOptions(
  { mode, listen, publicUrl, allowNoSecret }: ConnectFlags,
): PushOptions | undefined {
  if (mode === "poll") {
    if (!listen && !publicUrl && !allowNoSecret) return undefined;
    throw usageError("--listen, --public-url and --allow-no-secret go with --mode push");
  }
  if (!listen || !publicUrl) {
    throw usageError(
      "--mode push needs --listen and --public-url",
      "For example: --listen 9200 --public-url https://agent.example.com",
    );
  }
  const push = { listen: parseListenAddress(listen, "--listen"), publicUrl, allowNoSecret };
  demandsSecret(push);
  return push;
}

async function openMolty(session: Session): Promise<StandIn> {
  const { openStandIn } = await import("../../molty/voice/stand_in.ts");
  return await openStandIn(session.context, ({ message }) => session.note(`Molty: ${message}`));
}

/** Has the device look busy during turns, and speak the answers that are meant for the user. */
function mirrorOn(standIn: StandIn): (event: BridgeEvent) => void {
  const workload = new Workload();
  return (event) => {
    const wasBusy = workload.turns > 0;
    workload.observe(event);
    if (event.event === "answered" && event.sender === "user") standIn.speak(event.text);
    if (wasBusy !== workload.turns > 0) standIn.busy(!wasBusy);
  };
}
