/** Messages that wait when a bridge first starts, and a first start that is cut off. */

import assert from "node:assert/strict";
import { listInbox } from "../../../../lib/bridge/inbox.ts";
import { WorkspaceClient } from "../../../../lib/platform/workspace_client.ts";
import type { SimWorkspace } from "../../../../lib/sim/platform/mod.ts";
import { type Campaign, stopCleanly, throughFaults, whileRunning } from "../campaign.ts";

const WAITING = 12;
/** About as long as a bridge takes to start and register. */
const START_MS = 500;

/** Stores messages of the user's that are minutes to hours old, and gives their texts in order. */
function storeOldMessages({ platform }: Campaign, { id }: SimWorkspace): string[] {
  return Array.from({ length: WAITING }, (_, n) => {
    const createdAt = new Date(Date.now() - 35_000 * (WAITING - n) ** 2);
    platform.storeMessage(id, `old ${n}`, { createdAt, lateMs: 0 });
    return `old ${n}`;
  });
}

function firstLinesTold({ platform }: Campaign, { id }: SimWorkspace): string[] {
  return platform.notifies(id).map(({ text }) => text.split("\n")[0]!);
}

export async function firstAgentAnswersAll(campaign: Campaign): Promise<void> {
  const me = campaign.platform.createWorkspace();
  const texts = storeOldMessages(campaign, me);
  await campaign.cutOff(campaign.connect(me), START_MS);
  const bridge = await campaign.connected(me);
  await whileRunning(bridge, () => firstLinesTold(campaign, me).length >= WAITING);
  await stopCleanly(bridge);
  assert.deepEqual(firstLinesTold(campaign, me), texts);
}

export async function laterAgentHoldsOlder(campaign: Campaign): Promise<void> {
  const me = campaign.platform.createWorkspace();
  const earlier = new WorkspaceClient(campaign.accessOf(me));
  const card = { name: "An earlier agent" };
  await throughFaults(() => earlier.register({ agent_card: card, delivery_mode: "poll" }));
  const texts = storeOldMessages(campaign, me);
  await campaign.cutOff(campaign.connect(me), START_MS);
  const bridge = await campaign.connected(me);
  campaign.platform.storeMessage(me.id, "new");
  await whileRunning(bridge, () => firstLinesTold(campaign, me).length);
  await stopCleanly(bridge);
  assert.deepEqual(firstLinesTold(campaign, me), ["new"]);
  const held = listInbox(campaign.journalOf(me)).filter(({ state }) => state === "held");
  assert.deepEqual(held.map(({ text }) => text), texts);
  assert.match(bridge.stdout, new RegExp(`"older_held","count":${WAITING}\\b`));
}
