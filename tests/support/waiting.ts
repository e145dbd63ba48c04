import { sleep } from "../../lib/system/time.ts";

/** Waits for a truthy value. The limit only ends a hung test, so it is generous. */
export async function until<T>(probe: () => T | Promise<T>, limitMs = 60_000) {
  for (const start = Date.now(); Date.now() - start < limitMs; await sleep(10)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${probe}`);
}

/** False for a zombie too, which a container without an init process never reaps. */
export function isAlive(pid: number) {
  const { stdout } = new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`] }).outputSync();
  return /^\s*[^Z\s]/.test(new TextDecoder().decode(stdout));
}
