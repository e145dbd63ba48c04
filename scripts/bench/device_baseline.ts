/**
 * `say` as the Go program does it: synthesise everything, make four set-up requests, upload, and
 * restore. As a process (`URL COMMAND TEXT`) it loads no library, so its start-up is Deno's own.
 */

const MAX_UPLOAD = 4 * 2 ** 20;
const STATE = "/api/creature/state";

export async function runEngine(command: string, text: string): Promise<Uint8Array<ArrayBuffer>> {
  const piped = { stdin: "piped", stdout: "piped" } as const;
  const engine = new Deno.Command("/bin/sh", { args: ["-c", command], ...piped }).spawn();
  await new Response(text).body!.pipeTo(engine.stdin);
  return (await engine.output()).stdout;
}

export async function sayAllAtOnce(url: string, command: string, text: string): Promise<void> {
  const call = async (path: string, body?: BodyInit) =>
    await (await fetch(url + path, { method: body ? "POST" : "GET", body })).json();
  const wav = await runEngine(command, text);
  const { current } = await call("/api/creature");
  const { mood } = await call(STATE);
  await call("/api/creature", JSON.stringify({ name: current }));
  await call(STATE, JSON.stringify({ mood: "speaking" }));
  // The Go program refuses more than this. Playing the start of it is the generous reading.
  await call("/api/audio/play_wav", wav.subarray(0, MAX_UPLOAD));
  await call("/api/creature", JSON.stringify({ name: current }));
  await call(STATE, JSON.stringify({ mood }));
}

/** Through the relay it polls the job ten times a second. */
export async function sayByPolling(
  link: { relay: string; device_id: string; agent_token: string },
  text: string,
): Promise<void> {
  const headers = { authorization: `Bearer ${link.agent_token}` };
  const call = async (path: string, body?: string) =>
    await (await fetch(link.relay + path, { method: body ? "POST" : "GET", headers, body })).json();
  const command = JSON.stringify({ name: "say", args: { text } });
  const { job } = (await call(`/v1/devices/${link.device_id}/cmd`, command)).result;
  while (!["done", "failed"].includes((await call(`/v1/jobs/${job}`)).status)) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}

if (import.meta.main) await sayAllAtOnce(...Deno.args as [string, string, string]);
