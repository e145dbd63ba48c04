/** The reads that take more than passing on one reply. */

import { hasCode, messageOf, MolkitError } from "../../system/errors.ts";
import { jsonOf } from "../../system/http.ts";
import { withDetails } from "../faults.ts";
import type { DeviceReply, LogPage } from "../results.ts";
import { type DeviceHttp, INFO, objectIn } from "./device_http.ts";
import { CREATURE } from "./face.ts";

export const IMU = "/api/imu/snapshot";
const WIFI = "/api/status";
const LOG_MS = 10_000;

export async function readStatus(http: DeviceHttp, signal?: AbortSignal): Promise<DeviceReply> {
  const info = await http.get(INFO, { signal }).catch((error) => {
    throw withDetails(error, { reachable: false });
  });
  const status: DeviceReply = { ok: true, reachable: true, device: await http.origin(), info };
  const parts = {
    wifi: () => readWifi(http, signal),
    creature: () => http.get(CREATURE, { signal }),
    imu: () => http.get(IMU, { signal }),
  };
  const errors: Record<string, string> = {};
  const unsupported: string[] = [];
  for (const [name, read] of Object.entries(parts)) {
    try {
      status[name] = await read();
    } catch (error) {
      if (signal?.aborted) throw withDetails(error, { ...status, ok: false });
      // A board built without the part is healthy.
      if (hasCode(error, "unsupported")) unsupported.push(name);
      else errors[name] = messageOf(error);
    }
  }
  if (unsupported.length) status.unsupported = unsupported;
  const failures = Object.entries(errors).map(([name, message]) => `${name}: ${message}`);
  if (!failures.length) return status;
  throw new MolkitError("partial_status", `The status is incomplete. ${failures.join(". ")}`, {
    details: { ...status, ok: false, errors },
  });
}

/** The firmware does not escape the network's name, so a quote in it breaks the JSON. */
async function readWifi(http: DeviceHttp, signal?: AbortSignal): Promise<DeviceReply> {
  const reply = await http.read(WIFI, { signal });
  if (jsonOf(reply) !== undefined) return objectIn(reply, WIFI);
  const escaped = new TextDecoder().decode(reply.bytes).replace(
    /"ssid":"(.*?)"(?=(,"ip":"[\d.]*")?(,"rssi":-?\d+)?\}\s*$)/s,
    (_, name: string) => `"ssid":${JSON.stringify(name)}`,
  );
  return objectIn({ ...reply, bytes: new TextEncoder().encode(escaped) }, WIFI);
}

export async function readLog(
  http: DeviceHttp,
  { since, max }: { since: number; max: number },
  signal?: AbortSignal,
): Promise<LogPage> {
  const path = `/api/log?since=${since}&max=${max}`;
  const reply = await http.read(path, { signal, timeoutMs: LOG_MS });
  const next = reply.headers.get("x-next-seq");
  if (reply.status === 200 && next !== null && /^\d+$/.test(next)) {
    return { next: Number(next), text: new TextDecoder().decode(reply.bytes) };
  }
  objectIn(reply, path);
  throw new MolkitError("bad_reply", "The device's log came without X-Next-Seq");
}
