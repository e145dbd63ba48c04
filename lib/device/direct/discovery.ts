import { messageOf, MolkitError } from "../../system/errors.ts";
import { exchange, type Fetch, jsonOf } from "../../system/http.ts";
import { abortable, onAbort, sleep } from "../../system/time.ts";
import { isRecord } from "../faults.ts";

const PROBE_MS = 3000;
/** How much later a better address may answer and still be chosen. */
const HEAD_START_MS = 150;

/** Probes every candidate at once, with a read that changes nothing. */
export async function discover(
  origins: readonly string[],
  fetch?: Fetch,
  signal?: AbortSignal,
): Promise<string> {
  const done = new AbortController();
  using _ = onAbort(signal, () => done.abort());
  const probes = origins.map(async (origin) => {
    const limits = { timeoutMs: PROBE_MS, maxBytes: 65_536, signal: done.signal };
    const reply = await exchange(`${origin}/api/info`, { ...limits, fetch });
    const info = jsonOf(reply);
    if (reply.status === 200 && isRecord(info) && info.ok === true) return origin;
    throw new Error(`${origin} is not a Molty`);
  });
  const choices = probes.map(async (probe, rank) => {
    const origin = await probe;
    const better = Promise.any(probes.slice(0, rank)).catch(() => origin);
    return await Promise.race([better, sleep(HEAD_START_MS, done.signal).then(() => origin)]);
  });
  try {
    return await abortable(Promise.any(choices), signal);
  } catch (cause) {
    signal?.throwIfAborted();
    const { errors } = cause as AggregateError;
    throw errors.find((error) => error instanceof Deno.errors.NotCapable) ??
      new MolkitError("unreachable", `No device found. ${errors.map(messageOf).join(". ")}`, {
        cause,
        hint: "Pass --device URL or set MOLTY_URL. With no device, molty sim is a virtual one",
      });
  } finally {
    done.abort();
  }
}
