// Builds a small team and reports on it, through a `fetch` of your own.
// deno run --allow-net=127.0.0.1 examples/team_report.ts
// deno-lint-ignore-file no-console

import { MolkitError, PlatformClient } from "@molkit/molkit";
import { startPlatformSim } from "@molkit/molkit/sim";

await using platform = startPlatformSim();
let requests = 0;
const client = new PlatformClient({
  apiUrl: platform.url,
  token: platform.adminToken,
  fetch(url, init) {
    requests++;
    return fetch(url, init);
  },
});

const { workspace: lead } = await client.createWorkspace({ name: "lead", runtime: "external" });
await client.createWorkspace({ name: "writer", runtime: "external", parent_id: lead.id });
for (const { name, status } of await client.listPeers("writer")) console.log(`${name}: ${status}`);

try {
  await client.deleteWorkspace("lead");
} catch (error) {
  if (!(error instanceof MolkitError && error.code === "has_children")) throw error;
  console.log("lead has a team, so it stays");
}
console.log(`${requests} requests`);
