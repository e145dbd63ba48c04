/**
 * A simulated Molty, with the quirks of the real firmware.
 *
 * @module
 */

import { startDevice } from "./start.ts";
import type { DeviceSim, DeviceSimOptions } from "./types.ts";

export type * from "./types.ts";

/**
 * Starts a simulated device, on loopback unless told otherwise.
 *
 * ```ts
 * import assert from "node:assert/strict";
 * import { startDeviceSim } from "@molkit/molkit/sim";
 *
 * await using sim = await startDeviceSim({ timeScale: 0 });
 * const reply = await fetch(`${sim.url}/api/audio/tone?ms=250`);
 * assert.equal((await reply.json()).ok, true);
 * assert.equal(sim.clips[0]?.durationMs, 250);
 * ```
 */
export async function startDeviceSim(options: DeviceSimOptions = {}): Promise<DeviceSim> {
  const [sim] = await startDevice(options);
  return sim;
}
