import { isTransient } from "../platform/platform_error.ts";
import { backoffMs, sleep } from "../system/time.ts";
import { type Emit, troubleOf } from "./events.ts";

/** Announces a retry and gives the pause to take before it. */
export function announceRetry(
  emit: Emit,
  action: string,
  error: unknown,
  failures: number,
): number {
  const waitMs = Math.round(backoffMs(failures, 100, 15_000));
  emit({ event: "retrying", action, waitMs, ...troubleOf(error) });
  return waitMs;
}

/** Repeats `attempt` through transient failures until `giveUp` says so or the signal aborts. */
export async function persist<T>(
  action: string,
  attempt: () => Promise<T>,
  { emit, signal, giveUp }: {
    emit: Emit;
    signal?: AbortSignal;
    giveUp?: (error: unknown, failures: number) => boolean;
  },
): Promise<T> {
  for (let failures = 0;; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isTransient(error) || giveUp?.(error, failures + 1)) throw error;
      signal?.throwIfAborted();
      await sleep(announceRetry(emit, action, error, failures), signal);
    }
  }
}
