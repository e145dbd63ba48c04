import type { Program } from "../../lib/system/process.ts";
import { readLines } from "../../lib/system/streams.ts";

/** The thinnest client, so that the time is the server's. */
export async function connect({ command, args }: Program, env: Record<string, string>) {
  const child = new Deno.Command(command, {
    args,
    env,
    clearEnv: true,
    stdin: "piped",
    stdout: "piped",
  })
    .spawn();
  const writer = child.stdin.getWriter();
  const lines = readLines(child.stdout, Infinity, "A reply");
  let id = 0;
  const send = (message: object) =>
    writer.write(new TextEncoder().encode(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`));
  async function request(method: string, params = {}): Promise<void> {
    await send({ id: ++id, method, params });
    const { value } = await lines.next();
    const { result } = JSON.parse(value);
    if (!result || result.isError) throw new Error(`${method} failed: ${value}`);
  }
  const clientInfo = { name: "bench", version: "1" };
  await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
  await send({ method: "notifications/initialized" });
  return {
    pid: child.pid,
    request,
    async [Symbol.asyncDispose]() {
      await writer.close();
      await child.status;
      await lines.return(undefined);
    },
  };
}
