// An agent of your own, bridged to a workspace on the simulated platform.
// deno run --allow-net=127.0.0.1 --allow-read --allow-write examples/custom_backend.ts
// deno-lint-ignore-file no-console

import { type Backend, PlatformClient, runBridge } from "@molkit/molkit";
import { startPlatformSim } from "@molkit/molkit/sim";

const totals = new Map<string, number>();
const backend: Backend = {
  reply({ conversation, text }) {
    const total = (totals.get(conversation) ?? 0) + text.split(/\s+/).length;
    totals.set(conversation, total);
    return Promise.resolve({ text: `That makes ${total} words from you.` });
  },
  async [Symbol.asyncDispose]() {},
};

await using platform = startPlatformSim();
const apiUrl = platform.url;
const { id: workspaceId, token } = platform.createWorkspace({ name: "counter" });
const stateDirectory = await Deno.makeTempDir();
const stop = new AbortController();
const { signal } = stop;
const bridge = runBridge({ apiUrl, workspaceId, token, backend, stateDirectory, signal });

const client = new PlatformClient({ apiUrl, token: platform.adminToken });
for (const message of ["Good morning", "How are you"]) {
  console.log((await client.send("counter", message)).text);
}

stop.abort();
await bridge;
await Deno.remove(stateDirectory, { recursive: true });
