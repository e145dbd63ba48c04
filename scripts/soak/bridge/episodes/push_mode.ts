/** Push mode as the canvas meets it. */

import assert from "node:assert/strict";
import { at, parseJson } from "../../../../lib/platform/messages.ts";
import { WorkspaceClient } from "../../../../lib/platform/workspace_client.ts";
import { pushAt } from "../../../../tests/bridge/push_team.ts";
import { type Campaign, stopCleanly, throughFaults, untilUnspoilt } from "../campaign.ts";

/** After a kill and a change of port, senders get through, failures show and files still open. */
export async function pushModeSurvivesAMove(campaign: Campaign): Promise<void> {
  const { platform, random } = campaign;
  const me = platform.createWorkspace();
  const host = random() < 0.5 ? "localhost" : "127.0.0.1";
  const start = () => {
    const { listen: { port }, publicUrl } = pushAt(host, "");
    const flags = ["--mode", "push", "--listen", `${port}`, "--public-url", publicUrl];
    return campaign.connected(me, { agent: "grep -v impossible", flags });
  };
  const readAsCanvas = (path: string) =>
    fetch(`${platform.url}/workspaces/${me.id}${path}`, {
      headers: { authorization: `Bearer ${platform.adminToken}` },
    }).then((response) => response.text()).catch(() => "");

  const first = await start();
  const client = new WorkspaceClient(campaign.accessOf(me));
  const [file] = await throughFaults(() => client.upload([new File(["a,b"], "report.csv")]));
  await campaign.cutOff(first, 50);

  const moved = await start();
  const { result } = await platform.send(me.id, "hello");
  assert.equal(result?.parts[0].text.trim(), "hello");
  await platform.send(me.id, "impossible");
  await untilUnspoilt(async () => {
    const messages = at(parseJson(await readAsCanvas("/chat-history")), "messages");
    return Array.isArray(messages) &&
      messages.some(({ role, content }) => role === "system" && /could not answer/.test(content));
  });
  const query = new URLSearchParams({ path: file!.uri.replace(/^workspace:/, "") });
  await untilUnspoilt(async () => await readAsCanvas(`/chat/download?${query}`) === "a,b");
  await stopCleanly(moved);
}
