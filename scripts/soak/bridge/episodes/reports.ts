/** What we report. A fault may make a command fail, but never makes it say what is not so. */

import assert from "node:assert/strict";
import { settlesWithin } from "../../../../lib/system/time.ts";
import { until } from "../../../../tests/support/waiting.ts";
import { type Campaign, stopCleanly, untilUnspoilt, whileRunning } from "../campaign.ts";

/** How each output format says that an answer is a guess. */
const GUESSES = { table: /This is a guess/, json: /"inferred": ?true/, yaml: /inferred: true/ };
const SUCCESSES = 5;

/** The agent is not molkit's: it answers in order, and names no question. */
export async function owedAnswerIsPassedOver(campaign: Campaign): Promise<void> {
  const { platform } = campaign;
  for (const [format, guess] of Object.entries(GUESSES)) {
    await untilUnspoilt(async () => {
      const { id } = platform.createWorkspace();
      platform.storeMessage(id, "Is it Monday?", { lateMs: 0 });
      const question = "Is it safe to drop the table?";
      const { finished } = campaign.molecule(["agent", "send", id, question, "-o", format]);
      await until(async () => await settlesWithin(0, finished) || platform.messages(id)[1]);
      for (const result of ["Yes.", "No!"]) {
        platform.storeRow(id, { method: "notify", response_body: { result } });
      }
      const { code, stdout, stderr } = await finished;
      assert.doesNotMatch(stdout, /Yes/);
      if (code) return false;
      assert.match(stdout, /No!/);
      assert.match(stdout + stderr, guess);
      return true;
    });
  }
}

export async function deletedWorkspaceIsRefused(campaign: Campaign): Promise<void> {
  const { id } = campaign.platform.createWorkspace();
  campaign.platform.deleteWorkspace(id);
  await untilUnspoilt(async () => {
    const send = ["agent", "send", id, "Hello?", "--no-wait"];
    const { code, stdout, stderr } = await campaign.molecule(send).finished;
    assert.equal(code, 1, stdout);
    return stderr.includes("workspace removed");
  });
}

export async function earlyFailureClears(campaign: Campaign): Promise<void> {
  const { platform } = campaign;
  const me = platform.createWorkspace();
  const bridge = await campaign.connected(me, { agent: "grep -v impossible" });
  const becomes = (status: string) =>
    whileRunning(bridge, () => platform.workspace(me.id).status === status);
  platform.storeMessage(me.id, "impossible");
  await becomes("degraded");
  for (let n = 0; n < SUCCESSES; n++) platform.storeMessage(me.id, "easy");
  await becomes("online");
  // A failure stops counting after five minutes in any case.
  assert.ok(platform.workspace(me.id).last_heartbeat.uptime_seconds < 240);
  await stopCleanly(bridge);
}
