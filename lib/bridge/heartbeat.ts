import type { HeartbeatReport, WorkspaceClient } from "../platform/workspace_client.ts";
import { hasCode } from "../system/errors.ts";
import { Alarm } from "../system/alarm.ts";
import type { Emit } from "./events.ts";
import { announceRetry } from "./retry.ts";
import type { Workload } from "./workload.ts";

export interface HeartbeatOptions {
  client: WorkspaceClient;
  workload: Workload;
  periodMs: number;
  emit: Emit;
  /** While this is true the platform is told that we are wedged, not online. */
  isDeaf(): boolean;
  onSecret(secret: string): void;
}

/** Tells the platform that we are alive, and how the work goes. */
export class Heartbeat {
  /** Called after each beat that the platform took, with the time at which it was sent. */
  onBeat: ((sentAt: number) => void) | undefined;
  /** Whether the latest beat got through. */
  platformIsUp = true;
  readonly #options: HeartbeatOptions;
  readonly #alarm = new Alarm();
  readonly #startedAt = performance.now();
  #dueAt = 0;
  #sentAt = -Infinity;
  #reported: HeartbeatReport | undefined;

  constructor(options: HeartbeatOptions) {
    this.#options = options;
  }

  beatNow(): void {
    this.#dueAt = 0;
    this.#alarm.ring();
  }

  /** Beats until the signal aborts. Throws only if the token is refused. */
  async run(signal: AbortSignal): Promise<void> {
    const { periodMs, emit } = this.#options;
    for (let failures = 0; !signal.aborted;) {
      if (performance.now() >= this.#dueAt || (!failures && this.#isStale())) {
        this.#dueAt = performance.now() + periodMs;
        try {
          await this.#beat(signal);
          failures = 0;
        } catch (error) {
          if (signal.aborted) return;
          if (hasCode(error, "unauthorized")) throw error;
          this.#dueAt = performance.now() + announceRetry(emit, "heartbeat", error, failures++);
        }
        this.platformIsUp = !failures;
      }
      await this.#alarm.wait(Math.min(this.#dueAt - performance.now(), 500), signal);
    }
  }

  /** A last beat, so that the workspace does not go on looking busy. */
  async signOff(): Promise<void> {
    if (this.#reported?.active_tasks) await this.#beat(AbortSignal.timeout(500)).catch(() => {});
  }

  /** True when the platform shows something else than is so, and we can afford to mend that. */
  #isStale(): boolean {
    const { client, periodMs } = this.#options;
    const gapMs = periodMs / (client.connection.rateLimit.scarce ? 3 : 30);
    if (!this.#reported || performance.now() - this.#sentAt < gapMs) return false;
    const [shown, actual] = [this.#reported, this.#report()];
    return shown.active_tasks !== actual.active_tasks ||
      shown.runtime_state !== actual.runtime_state ||
      Math.abs(shown.error_rate - actual.error_rate) >= 0.1;
  }

  async #beat(signal: AbortSignal): Promise<void> {
    const report = this.#report();
    const sentAt = this.#sentAt = performance.now();
    const { platform_inbound_secret: secret } = await this.#options.client.heartbeat(
      report,
      signal,
    );
    this.#reported = report;
    if (secret) this.#options.onSecret(secret);
    this.onBeat?.(sentAt);
  }

  #report(): HeartbeatReport {
    return {
      uptime_seconds: Math.floor((performance.now() - this.#startedAt) / 1000),
      runtime_state: this.#options.isDeaf() ? "wedged" : "",
      ...this.#options.workload.figures(),
    };
  }
}
