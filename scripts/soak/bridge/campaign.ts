/** The faulty platform that every part of the bridge's campaign runs on, and the ways to use it. */

import assert from "node:assert/strict";
import type { JournalLocation } from "../../../lib/bridge/inbox.ts";
import { isTransient } from "../../../lib/platform/platform_error.ts";
import {
  type PlatformSim,
  type SimWorkspace,
  startPlatformSim,
} from "../../../lib/sim/platform/mod.ts";
import { seededRandom } from "../../../lib/sim/random.ts";
import { defaultStateDirectory } from "../../../lib/system/paths.ts";
import { retry } from "../../../lib/system/retry.ts";
import { sleep } from "../../../lib/system/time.ts";
import { programCommand, type Running, Sandbox } from "../../../tests/support/sandbox.ts";
import { until } from "../../../tests/support/waiting.ts";

/** More than the bridge can use, so that it meets the limit only when others have spent it. */
export const RATE_LIMIT = { limit: 6000, windowMs: 2000 };
const WAIT_MS = 300_000;
/** More tries than any run of faults defeats. */
const TRIES = 20;
/** A second signal that came sooner would be taken for the first one, passed on. */
const SECOND_SIGNAL_MS = 150;

/** A kind of fault with a workspace and a check of its own. A broken promise throws. */
export type Episode = (campaign: Campaign) => Promise<void>;

export interface ConnectOptions {
  /** The `exec` backend's command, unless `flags` choose a backend. */
  agent?: string;
  flags?: string[];
  env?: Record<string, string>;
  /** Shell commands that run first, in the bridge's own process. */
  prelude?: string;
  heapMegabytes?: number;
}

export class Campaign implements AsyncDisposable {
  readonly random: () => number;
  readonly platform: PlatformSim;
  readonly box: Sandbox;

  constructor(seed: number) {
    this.random = seededRandom(seed);
    this.platform = startPlatformSim({ seed, rateLimit: RATE_LIMIT, devMode: true });
    this.box = new Sandbox({ MOLECULE_API_URL: this.platform.url });
  }

  /** Starts a bridge, which logs JSON lines on stdout. */
  connect({ id, token }: SimWorkspace, options: ConnectOptions = {}): Running {
    const { agent = "cat", flags = [], env, prelude = ":", heapMegabytes } = options;
    const { command, args } = programCommand("molecule");
    const heap = heapMegabytes ? `,--max-old-space-size=${heapMegabytes}` : "";
    const exec = ["--backend", "exec", "--backend-opt", `cmd=${agent}`];
    return this.box.spawn("sh", [
      ...["-c", `${prelude}; exec "$@"`, "sh", command],
      ...args.map((arg) => arg.startsWith("--v8-flags=") ? arg + heap : arg),
      ...["connect", id, "-o", "json", "--interval-ms", "100", "--concurrency", "8"],
      ...flags.includes("--backend") ? flags : [...exec, ...flags],
    ], { env: { MOLECULE_WORKSPACE_TOKEN: token, ...env } });
  }

  /** Starts a bridge, and waits until it has registered. */
  async connected(workspace: SimWorkspace, options?: ConnectOptions): Promise<Running> {
    const bridge = this.connect(workspace, options);
    await whileRunning(bridge, () => bridge.stdout.includes('"connected"'));
    return bridge;
  }

  /** Ends a bridge within `withinMs`, and gives none of its turns time to finish. */
  async cutOff(bridge: Running, withinMs: number): Promise<void> {
    await sleep(this.random() * withinMs);
    if (this.random() < 0.7) return void await bridge.stop("SIGKILL");
    bridge.stop();
    await sleep(SECOND_SIGNAL_MS);
    await bridge.stop();
  }

  /** Runs a command as the platform's admin. */
  molecule(args: string[]): Running {
    return this.box.start("molecule", args, {
      env: { MOLECULE_API_KEY: this.platform.adminToken },
    });
  }

  /** The options of a client that acts as a workspace. */
  accessOf({ id, token }: SimWorkspace): { apiUrl: string; workspaceId: string; token: string } {
    return { apiUrl: this.platform.url, workspaceId: id, token };
  }

  journalOf({ id }: SimWorkspace): JournalLocation {
    return { stateDirectory: defaultStateDirectory(this.box.env), workspaceId: id };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.box[Symbol.asyncDispose]();
    await this.platform[Symbol.asyncDispose]();
  }
}

export function whileRunning(bridge: Running, probe: () => unknown): Promise<unknown> {
  let exited = false;
  bridge.finished.then(() => exited = true);
  return until(
    () => exited ? assert.fail(`The bridge exited: ${bridge.stderr.slice(-2000)}`) : probe(),
    WAIT_MS,
  );
}

/** Stops a bridge with one SIGTERM, which it must obey without an error. */
export async function stopCleanly(bridge: Running): Promise<void> {
  const timer = setTimeout(() => bridge.stop("SIGKILL"), WAIT_MS);
  const { code, stderr } = await bridge.stop();
  clearTimeout(timer);
  assert.equal(code, 0, stderr);
}

/** Repeats a request of the campaign's own that a fault has struck. */
export function throughFaults<T>(request: () => Promise<T>): Promise<T> {
  return retry(request, {
    firstMs: 50,
    maxMs: 1000,
    shouldRetry: (error, failures) => isTransient(error) && failures < TRIES,
  });
}

/** Repeats a try that a fault may spoil, until it gives true. */
export async function untilUnspoilt(attempt: () => Promise<boolean>): Promise<void> {
  for (let tries = 1; !await attempt(); tries++) {
    assert.ok(tries < TRIES, `Every try failed: ${attempt}`);
    await sleep(200);
  }
}
