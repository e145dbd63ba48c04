/** Requests as the protocol describes them, with none of our client in between. */

import { startRelaySim } from "../../../lib/sim/relay/mod.ts";
import { ONE_USE } from "../device/raw.ts";

/** Replies are their JSON with the HTTP status added as `http`. */
export function agentOf({ relay, device_id, agent_token }) {
  const call = async (path, body?, method = body ? "POST" : "GET") => {
    const url = path.startsWith("/") ? relay + path : `${relay}/v1/devices/${device_id}/${path}`;
    const headers = { authorization: `Bearer ${agent_token}`, ...ONE_USE };
    const reply = await fetch(url, { method, headers, body: JSON.stringify(body) });
    return { http: reply.status, ...await reply.json() };
  };
  return {
    call,
    cmd: (name, args?, wait?) => call("cmd", { name, args, wait }),
    job: (id, seconds = 8) => call(`/v1/jobs/${id}?wait_s=${seconds}`),
  };
}

export async function relay(options = {}) {
  const sim = await startRelaySim({ timeScale: 0, ...options });
  return Object.assign(sim, agentOf(sim.link));
}

/** A TTS that keeps every job running until it is released. */
export function heldTts() {
  const { promise, resolve: release } = Promise.withResolvers<void>();
  return { tts: () => promise.then(() => new Int16Array(160)), release };
}

export const outcome = ({ http, error }) => [http, error];
