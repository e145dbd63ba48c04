/** The trouble that the bridge's campaign causes. */

import assert from "node:assert/strict";
import { join } from "node:path";
import type { PlatformSim, SimWorkspace } from "../../../lib/sim/platform/mod.ts";
import { exists } from "../../../lib/system/files.ts";
import { settlesWithin, sleep } from "../../../lib/system/time.ts";
import type { Running } from "../../../tests/support/sandbox.ts";
import { until } from "../../../tests/support/waiting.ts";
import { type Campaign, RATE_LIMIT } from "./campaign.ts";

/** Far longer than any turn, even on a busy machine. */
export const TURN_TIMEOUT_MS = 8000;
/** With this signal ignored, a limit on file size fails writes as a full disk does. */
export const FILLABLE_DISK = "trap '' XFSZ";

/** Trouble that strikes a share of all requests. */
export function injectFaults(platform: PlatformSim): void {
  platform.setLateRows({ share: 0.05, maxDelayMs: 30 });
  platform.inject({ status: 503, share: 0.01 });
  platform.inject({ status: 429, share: 0.0003 });
  platform.inject({ status: 429, match: /notify/, times: 1 });
  platform.inject({ status: 410, match: /since_id/, share: 0.003 });
  platform.inject({ loseResponse: true, match: /^POST/, share: 0.003 });
  platform.inject({ proxy: 504, afterEffect: true, match: /^POST/, share: 0.01 });
  for (const proxy of [200, 302, 403, 404]) {
    platform.inject({ proxy, share: 0.002 });
    // Downloads are few, so more of them are struck.
    platform.inject({ proxy, match: /pending-uploads/, share: 0.05 });
  }
  platform.inject({ silent: true, match: /a2a$/, share: 0.0002 });
}

/** Trouble of the platform's that lasts for a moment. */
export const OUTAGES: ((campaign: Campaign) => Promise<void>)[] = [
  async function platformRestarts({ platform }) {
    await platform.goDown();
    await sleep(200);
    platform.comeBack();
  },
  async function databaseIsDown(campaign) {
    campaign.platform.setDatabaseDown(true);
    const health = campaign.molecule(["platform", "health", "-o", "json"]).finished;
    const [{ code, stdout }] = await Promise.all([health, sleep(300)]);
    campaign.platform.setDatabaseDown(false);
    assert.ok(code && !stdout.includes('"ok"'), `With no database, health gave ${stdout}`);
  },
  async function proxyServesPages({ platform }) {
    using _page = platform.inject({ proxy: 200 });
    await sleep(300);
  },
];

type Disturbance = (campaign: Campaign, bridge: Running, workspace: SimWorkspace) => Promise<void>;

/** Trouble that lasts for a moment, of which one strikes each run. */
export const DISTURBANCES: Disturbance[] = [
  ...OUTAGES,
  async function diskFills(_, bridge) {
    const args = ["--pid", `${bridge.process.pid}`, "--fsize=0:unlimited"];
    const { success } = await new Deno.Command("prlimit", { args }).output();
    if (!success) throw new Error("prlimit could not limit the bridge's files");
    // A bridge with nothing to write goes on.
    await settlesWithin(5000, bridge.finished);
  },
  async function stateIsRemoved(campaign, _, workspace) {
    const { stateDirectory } = campaign.journalOf(workspace);
    const files = [...Deno.readDirSync(stateDirectory)].map(({ name }) => name)
      .filter((name) => name.startsWith(workspace.id))
      .filter((name) => /\.(json|lock|sqlite(-wal|-shm)?)$/.test(name))
      .map((name) => join(stateDirectory, name));
    for (const path of files) Deno.removeSync(path);
    await until(() => files.every(exists));
    const second = campaign.connect(workspace);
    await until(() => second.stdout || second.stderr);
    assert.match((await second.stop()).stderr, /already running/);
  },
  async function bridgeIsSuspended(_, bridge) {
    bridge.process.kill("SIGSTOP");
    await sleep(TURN_TIMEOUT_MS + 500);
    bridge.process.kill("SIGCONT");
    await sleep(300);
  },
  async function budgetRunsOut({ platform }, _, { token }) {
    // First to where only the user's share is left, and then all of it.
    for (const share of [0.85, 0.15]) {
      platform.spendRateBudget(token, share * RATE_LIMIT.limit);
      await sleep(RATE_LIMIT.windowMs / 3);
    }
  },
];
