/** The bridge under kills and the simulator's faults, judged by what its agent and senders saw. */

import { join } from "node:path";
import { listInbox, retryInbox } from "../../../lib/bridge/inbox.ts";
import type { SimWorkspace } from "../../../lib/sim/platform/mod.ts";
import { sleep } from "../../../lib/system/time.ts";
import { pushAt } from "../../../tests/bridge/push_team.ts";
import type { Running } from "../../../tests/support/sandbox.ts";
import { AGENT, checkLedger, TurnLog } from "./agent.ts";
import { Campaign, stopCleanly, whileRunning } from "./campaign.ts";
import { EPISODES, runEpisode } from "./episodes/mod.ts";
import { DISTURBANCES, FILLABLE_DISK, injectFaults, TURN_TIMEOUT_MS } from "./faults.ts";
import { Senders, type SendingPlan } from "./senders.ts";
import { levels, type Usage, usageOf } from "./usage.ts";

export interface BridgeSoak extends SendingPlan {
  seed: number;
  /** How often each episode runs. */
  rounds: number;
}

const PUSHED_IN_A_RUN = 5;

/** Runs the campaign and gives its figures. A broken promise throws. */
export async function soakBridge(plan: BridgeSoak): Promise<Record<string, number>> {
  await using campaign = new Campaign(plan.seed);
  injectFaults(campaign.platform);
  const figures = await keepBusy(campaign, plan);
  for (let round = 0; round < plan.rounds; round++) {
    for (const episode of EPISODES) await runEpisode(campaign, episode);
  }
  return { ...figures, episodes: plan.rounds * EPISODES.length };
}

/** One workspace takes all the messages, while its bridge is disturbed and killed again and again. */
async function keepBusy(campaign: Campaign, plan: BridgeSoak): Promise<Record<string, number>> {
  const { platform, random, box } = campaign;
  const me = platform.createWorkspace();
  using senders = new Senders(campaign, me, plan);
  let hasSentAll = false;
  senders.sendAll().then(() => hasSentAll = true);

  const log = new TurnLog();
  const samples: Usage[] = [];
  const start = (...flags: string[]) =>
    campaign.connected(me, {
      agent: AGENT,
      prelude: FILLABLE_DISK,
      flags: ["--backend-opt", `timeout=${TURN_TIMEOUT_MS}ms`, ...flags],
    });
  const end = async (bridge: Running, run: string) =>
    log.read((await bridge.stop(random() < 0.15 ? "SIGTERM" : "SIGKILL")).stdout, run);

  /** A new peer's messages in push mode, the last of which the end of that bridge cuts off. */
  async function runInPushMode(sender: number): Promise<void> {
    const { listen: { port }, publicUrl } = pushAt("localhost");
    const bridge = await start("--mode", "push", "--listen", `${port}`, "--public-url", publicUrl);
    const from = senders.addPeer();
    for (let n = 0; n < PUSHED_IN_A_RUN; n++) await senders.push(from, `${sender}-${n}`, "quick");
    const last = senders.push(from, `${sender}-${PUSHED_IN_A_RUN}`, "slow");
    await sleep(100);
    await end(bridge, "a run in push mode");
    await last;
  }

  const killPoints = Array.from({ length: plan.kills }, () => random() * senders.total * 0.95);
  for (const [run, point] of killPoints.sort((a, b) => a - b).entries()) {
    const bridge = await start();
    await whileRunning(bridge, () => senders.outcomes >= point);
    samples.push(await usageOf(bridge, campaign.journalOf(me)));
    if (random() < 0.3) platform.dropStreams();
    // In turn, so that a short campaign meets as many kinds as it can.
    const kind = (plan.seed + run) % (DISTURBANCES.length + 1);
    await DISTURBANCES[kind]?.(campaign, bridge, me);
    await sleep(random() * 200);
    await end(bridge, `run ${run} (${DISTURBANCES[kind]?.name ?? "undisturbed"})`);
    if (kind === DISTURBANCES.length) await runInPushMode(plan.senders + run);
  }

  const last = await start();
  await whileRunning(last, () => hasSentAll);
  await whileRunning(last, () => isSettled(campaign, me, senders));
  await stopCleanly(last);
  log.read(last.stdout, "the last run");

  const inChats = senders.check(failedIn(campaign, me));
  return {
    messages: senders.sent.size,
    kills: plan.kills,
    answered: senders.answers.size,
    "visibly failed": senders.sent.size - senders.answers.size,
    "answered in a chat": inChats,
    "turns cut off and run again": checkLedger(Deno.readTextFileSync(join(box.cwd, "ledger"))),
    ...levels(samples),
  };
}

function failedIn(campaign: Campaign, me: SimWorkspace): Set<string> {
  const failed = listInbox(campaign.journalOf(me)).filter(({ state }) => state === "failed");
  return new Set(failed.map(({ text }) => text.split(" ")[0]!));
}

/** Whether every message has been answered or is listed as failed. */
async function isSettled(campaign: Campaign, me: SimWorkspace, senders: Senders): Promise<boolean> {
  await sleep(500);
  const journal = campaign.journalOf(me);
  const entries = listInbox(journal);
  // A peer's steady stream can end on a message that is held as a suspected loop.
  for (const { id, state } of entries) if (state === "held") retryInbox(journal, id);
  return !entries.some(({ state }) => ["received", "answered", "held"].includes(state)) &&
    senders.sent.difference(failedIn(campaign, me)).isSubsetOf(senders.answers);
}
