import assert from "node:assert/strict";
import { until } from "../support/waiting.ts";
import { assertUsable } from "./clients.ts";
import { Office } from "./office.ts";

const NAMES = [
  "check_task_status",
  "commit_memory",
  "delegate_task",
  "delegate_task_async",
  "get_workspace_info",
  "list_peers",
  "recall_memory",
  "send_message_to_user",
];

Deno.test("a workspace's tools are listed while the platform is down", async () => {
  await using office = new Office();
  await office.platform.goDown();
  await using mcp = await office.asAgent();
  assertUsable((await mcp.client.listTools()).tools);
  assert.deepEqual(await mcp.names(), NAMES);
  assert.equal((await mcp.failure("list_peers")).code, "unreachable");
  office.platform.comeBack();
  assert.equal((await mcp.call("get_workspace_info")).name, "me");
});

Deno.test("an agent's server ignores the login, admin keys and config files", async () => {
  await using office = new Office();
  await office.login();
  office.write("molecule.yaml", "api_url: [broken");
  office.write("../home/.config/molecule.yaml", "api_url: [broken");
  const sent = new Set();
  using _ = office.platform.onRequest(({ headers }) =>
    sent.add([headers.get("authorization"), headers.get("x-molecule-org-id")].join())
  );
  const env = { MOLECULE_API_KEY: office.platform.adminToken, MOLECULE_ORG_ID: "inherited" };
  await using mcp = await office.asAgent({ env });
  assert.deepEqual(await mcp.names(), NAMES);
  await mcp.call("delegate_task_async", { workspace_id: "peer", task: "hello" });
  assert.deepEqual([...sent], [`Bearer ${office.me.token},`]);
});

Deno.test("a workspace token limits the server, unless an admin key stands beside it", async () => {
  await using office = new Office();
  await office.login();
  const token = { MOLECULE_WORKSPACE_TOKEN: office.me.token };
  const key = { MOLECULE_API_KEY: office.platform.adminToken };
  await using limited = await office.serve({ ...token, MOLECULE_WORKSPACE_ID: office.me.id });
  assert.deepEqual(await limited.names(), NAMES);
  await using named = await office.serve({ ...token, ...key }, "--workspace", "me");
  assert.equal((await named.call("get_workspace_info")).id, office.me.id);
  await using admin = await office.serve({ ...token, ...key });
  assert.ok((await admin.names()).includes("list_workspaces"));
  for (const args of [["mcp"], ["mcp", "--agent"]]) {
    const { code, stdout, stderr } = await office.molecule(args).finished;
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, /MOLECULE_WORKSPACE_ID/);
  }
});

Deno.test("peers are found by name or role", async () => {
  await using office = new Office();
  office.platform.createWorkspace({ name: "ada", role: "Reviewer" });
  await using mcp = await office.asAgent();
  const names = async (input = {}) =>
    (await mcp.call("list_peers", input)).peers.map(({ name }) => name).sort();
  assert.deepEqual(await names(), ["ada", "peer"]);
  assert.deepEqual(await names({ q: "review" }), ["ada"]);
});

Deno.test("questions asked together each get their own answer from a peer's bridge", async () => {
  await using office = new Office();
  await office.connect({ workspace: office.peer });
  await using mcp = await office.asAgent();
  const tasks = ["one", "two", "é".repeat(5000)];
  const answers = await Promise.all(
    tasks.map((task) => mcp.call("delegate_task", { workspace_id: "peer", task })),
  );
  assert.deepEqual(answers.map(({ result }) => result), tasks.map((task) => `re: ${task}`));
});

Deno.test("a peer's failure, and a target that is no peer, are errors", async () => {
  await using office = new Office();
  const answer = () => Promise.reject(new Error("a private reason"));
  await office.connect({ workspace: office.peer, answer });
  const niece = office.platform.createWorkspace({ name: "niece", parentId: office.peer.id });
  await using mcp = await office.asAgent();
  const ask = (workspace_id: string) => mcp.failure("delegate_task", { workspace_id, task: "hi" });
  const failed = await ask("peer");
  assert.equal(failed.code, "agent_failed");
  assert.doesNotMatch(failed.error, /private/);
  assert.equal((await ask(niece.id)).code, "agent_failed");
  assert.equal((await ask("nobody")).code, "not_found");
});

Deno.test("a late answer is collected by its task id, from another server too", async () => {
  await using office = new Office();
  await using first = await office.asAgent();
  const task = { workspace_id: office.peer.id, task: "slow" };
  const { code, task_id } = await first.failure("delegate_task", { ...task, timeout_s: 1 });
  assert.equal(code, "timeout");
  const started = await first.call("delegate_task_async", { ...task, task: "later" });
  await using second = await office.asAgent();
  assert.equal(
    (await second.call("check_task_status", { task_id, wait_s: 1 })).status,
    "delegated",
  );

  await office.connect({ workspace: office.peer, sinceSecs: 3600 });
  assert.equal(
    (await second.call("check_task_status", { task_id, wait_s: 50 })).result,
    "re: slow",
  );
  await until(() => office.platform.messages(office.me.id).length === 2);
  assert.deepEqual(
    (await second.call("check_task_status")).tasks.map(({ task_id, result }) => [task_id, result]),
    [[started.task_id, "re: later"], [task_id, "re: slow"]],
  );
  assert.equal((await second.failure("check_task_status", { task_id: "x" })).code, "not_found");
});

for (const version of ["current", "may"]) {
  Deno.test(`the ${version} server recalls an old fact among many, by scope`, async () => {
    await using office = new Office({ version });
    const child = office.platform.createWorkspace({ parentId: office.me.id });
    const sibling = office.platform.createWorkspace({ parentId: office.me.id });
    await using mine = await office.asAgent({ workspace: child });
    await using theirs = await office.asAgent({ workspace: sibling });
    const recall = async (mcp: typeof mine, input: object) =>
      (await mcp.call("recall_memory", input)).memories.map((
        { scope, content },
      ) => [scope, content]);
    await mine.call("commit_memory", { content: "my tea & cake" });
    await mine.call("commit_memory", { content: "our tea", scope: "TEAM" });
    for (let n = 0; n < 110; n++) await mine.call("commit_memory", { content: `filler ${n}` });
    assert.deepEqual(await recall(mine, { query: "tea", scope: "LOCAL" }), [
      ["LOCAL", "my tea & cake"],
    ]);
    assert.deepEqual(await recall(theirs, { query: "tea", scope: "" }), [["TEAM", "our tea"]]);
    const everyone = { content: "mine", scope: "GLOBAL" };
    assert.equal((await mine.failure("commit_memory", everyone)).code, "forbidden");
  });
}
