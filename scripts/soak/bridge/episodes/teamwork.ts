/** Agents that give each other tasks. */

import assert from "node:assert/strict";
import { NOTICE } from "../../../../lib/bridge/notices.ts";
import { PlatformClient } from "../../../../lib/platform/platform_client.ts";
import {
  type ModelRequest,
  type ModelSim,
  type ModelToolCall,
  startModelSim,
} from "../../../../lib/sim/model/mod.ts";
import { sleep } from "../../../../lib/system/time.ts";
import {
  type Campaign,
  type ConnectOptions,
  stopCleanly,
  throughFaults,
  whileRunning,
} from "../campaign.ts";

const SENDERS = 6;
/** Without it, a model would use up its steps during one outage. */
const THOUGHT_MS = 50;
/** A third would fail the message for good. */
const CUTS = 2;
/** More than the guard against loops lets a bot send. */
const DELEGATIONS = 30;

function builtinAgent({ env }: ModelSim): ConnectOptions {
  return { flags: ["--backend", "builtin"], env };
}

function turnTextOf({ messages }: ModelRequest): string {
  return messages.findLast(({ role, text }) => role === "user" && text)!.text;
}

/** The calls at the start of a turn. Afterwards those that have just failed, after a moment's thought. */
async function callsLeft(
  { toolResults }: ModelRequest,
  calls: ModelToolCall[],
): Promise<ModelToolCall[]> {
  if (!toolResults.length) return calls;
  const failed = toolResults.filter(({ isError }) => isError).map(({ name }) => name);
  if (failed.length) await sleep(THOUGHT_MS);
  return calls.filter(({ name }) => failed.includes(name));
}

/** The model makes the same calls at every attempt, though it is told what it has done. */
export async function cutOffTurnRepeatsNothing(campaign: Campaign): Promise<void> {
  const { platform } = campaign;
  const [me, worker] = [platform.createWorkspace(), platform.createWorkspace()];
  const senders = Array.from({ length: SENDERS }, () => platform.createWorkspace().id);
  let run = 0;
  const begun = new Set<string>();
  const untold: string[] = [];
  await using model = startModelSim({
    async respond(request) {
      const job = /job \d+/.exec(request.messages[0]!.text)![0];
      const isTold = request.messages.some(({ text }) => text.includes("cut off"));
      if (run && !isTold) untold.push(job);
      begun.add(job);
      const toolCalls = await callsLeft(request, [
        { name: "delegate_task_async", input: { workspace_id: worker.id, task: `Deploy ${job}` } },
        { name: "send_message_to_user", input: { message: `Deploying ${job}` } },
      ]);
      if (toolCalls.length) return { toolCalls };
      if (run < CUTS) await sleep(Infinity, request.signal);
      return "Done";
    },
  });
  // These are few, so that more of them must be struck.
  const match = new RegExp(`^POST /workspaces/${me.id}/(notify|delegate)$`);
  using _ = platform.inject({ match, proxy: 504, afterEffect: true, share: 0.3 });
  senders.forEach((from, n) => platform.storeMessage(me.id, `job ${n}`, { from }));
  for (; run < CUTS; run++, begun.clear()) {
    const bridge = campaign.connect(me, builtinAgent(model));
    await whileRunning(bridge, () => begun.size === SENDERS);
    await campaign.cutOff(bridge, 100);
  }
  const bridge = await campaign.connected(me, builtinAgent(model));
  await whileRunning(bridge, () => senders.every((id) => platform.messages(id).length));
  await stopCleanly(bridge);

  const texts = (messages: { text: string }[]) => messages.map(({ text }) => text).sort();
  const perJob = (lead: string) => senders.map((_, n) => `${lead} job ${n}`);
  assert.deepEqual(texts(platform.messages(worker.id)), perJob("Deploy"));
  assert.deepEqual(texts(platform.notifies(me.id)), perJob("Deploying"));
  assert.deepEqual(untold, [], "The agent was not told that these had been cut off");
  for (const id of senders) {
    assert.deepEqual(texts(platform.messages(id)), [`Done\n\n${NOTICE.resumed}`]);
  }
}

/** One task after another is no loop, and one that fails does not stay `completed`. */
export async function delegationsGoOn(campaign: Campaign): Promise<void> {
  const { platform } = campaign;
  const [boss, worker] = [platform.createWorkspace(), platform.createWorkspace()];
  const client = new PlatformClient(campaign.accessOf(boss));
  const give = async (task: string) => {
    const options = { idempotencyKey: crypto.randomUUID() };
    const given = await throughFaults(() => client.delegate(boss.id, worker.id, task, options));
    return given.delegation_id;
  };
  const bosses = await campaign.connected(boss);
  const workers = await campaign.connected(worker, { agent: "grep -v impossible" });
  for (let n = 0; n < DELEGATIONS; n++) {
    const id = await give(`task ${n}`);
    const { result } = await throughFaults(() => client.waitForDelegation(boss.id, id));
    assert.equal(result?.trim(), `task ${n}`);
  }
  const replies = platform.messages(boss.id).length;
  const id = await give("impossible");
  await whileRunning(workers, () => platform.messages(boss.id).length > replies);
  await campaign.cutOff(bosses, 50);
  const restarted = await campaign.connected(boss);
  await whileRunning(
    restarted,
    () =>
      platform.rows(boss.id).some(({ status, request_body }) =>
        status === "failed" && request_body?.delegation_id === id
      ),
  );
  await Promise.all([restarted, workers].map(stopCleanly));
}

export async function askingLoopStops(campaign: Campaign): Promise<void> {
  const { platform } = campaign;
  const pair = [platform.createWorkspace(), platform.createWorkspace()];
  let turns = 0;
  await using model = startModelSim({
    async respond(request) {
      const [, asker, asked] = /(\S+) asks (\S+)$/.exec(turnTextOf(request)) ?? [];
      if (!asker) return "Noted";
      if (!request.toolResults.length) turns++;
      const input = { workspace_id: asker, task: `${asked} asks ${asker}` };
      const toolCalls = await callsLeft(request, [{ name: "delegate_task_async", input }]);
      return toolCalls.length ? { toolCalls } : "Asked";
    },
  });
  const bridges = await Promise.all(
    pair.map((one) => campaign.connected(one, builtinAgent(model))),
  );
  const [first, second] = pair.map(({ id }) => id);
  platform.storeMessage(first!, `${second} asks ${first}`, { from: second });
  const hasToldOwner = () =>
    pair.some(({ id }) => platform.notifies(id).some(({ text }) => text.includes("in a loop")));
  await whileRunning(bridges[0]!, () => hasToldOwner() || turns > 100);
  await Promise.all(bridges.map(stopCleanly));
  assert.ok(turns <= 100, "The agents went on asking each other");
}
