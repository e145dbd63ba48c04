import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { parse } from "yaml";
import { programCommand } from "../support/sandbox.ts";
import { NO_KEY, World } from "./world.ts";

const SERVERS = { current: {}, may: { version: "may" }, hosted: { orgId: crypto.randomUUID() } };

for (const [server, options] of Object.entries(SERVERS)) {
  Deno.test(`${server}: a workspace's life, by a name that is not ASCII`, async () => {
    await using world = new World(options);
    const { client } = world;
    const fields = { name: "研究 é 🦊", runtime: "external", role: "pm" };
    const { workspace, token } = await client.createWorkspace(fields);
    assert.match(token, /^[\w-]{43}$/);
    assert.equal(world.sim.workspace(workspace.id).delivery_mode, "poll");
    assert.equal((await client.createWorkspace(fields)).workspace.name, "研究 é 🦊 (2)");
    const child = await client.createWorkspace({
      name: "kid",
      model: "m1",
      parent_id: fields.name,
    });
    const grandchild = world.add("grandchild", { parentId: child.workspace.id });
    assert.equal((await client.getWorkspace("研究 E\u0301 🦊")).id, workspace.id);
    assert.equal((await client.getAgent("kid")).model, "m1");
    assert.deepEqual((await client.listPeers("kid")).map(({ name }) => name), [
      "grandchild",
      fields.name,
    ]);
    assert.equal((await client.restartWorkspace("kid")).restarted, true);
    assert.equal((await client.restartWorkspace(fields.name)).restarted, false);
    assert.deepEqual(await client.health(), { status: "ok", version: "dev" });
    await assert.rejects(client.deleteWorkspace(fields.name), {
      code: "has_children",
      message: /kid/,
    });
    const { descendants } = await client.deleteWorkspace(fields.name, { recursive: true });
    assert.deepEqual(descendants, [child.workspace.id, grandchild.id]);
    await assert.rejects(client.getWorkspace(grandchild.id), { code: "gone" });
  });
}

Deno.test("each report has the Go program's columns and keys", async () => {
  await using world = new World({ version: "may" });
  assert.equal(await world.out(["workspace", "list"]), "No workspaces found.\n");
  assert.equal(await world.out(["-o", "json", "agent", "list"]), "[]\n");
  assert.equal(await world.out(["workspace", "-o", "yaml", "list"]), "[]\n");
  const [{ id }, peer] = [world.add("pm", { role: "lead", model: "m1" }), world.add("dev")];
  await world.client.delegate(id, peer.id, "task");
  const agent = {
    id,
    name: "pm",
    workspace_id: id,
    status: "awaiting_agent",
    model: "m1",
    runtime: "external",
  };
  const workspace = {
    id,
    name: "pm",
    status: agent.status,
    role: "lead",
    runtime: "external",
    tier: 3,
    canvas: { x: 0, y: 0 },
  };
  const row = {
    ID: id,
    Name: "pm",
    Status: agent.status,
    Role: "lead",
    AgentCount: 1,
    DelegationCount: 1,
  };
  const cases = [
    [
      "workspace list",
      /^ID +NAME +STATUS +ROLE +RUNTIME +CREATED AT\n/,
      (all) => all[0],
      workspace,
    ],
    [
      "workspace inspect pm",
      /^ID: +\S+\nName: +pm\n[^]*Canvas: +\(0, 0\)\n$/,
      (one) => one,
      workspace,
    ],
    [
      "workspace audit",
      /^WORKSPACES\nID +NAME[^]*\n\nAGENTS\nID +NAME +WORKSPACE +STATUS +MODEL\n/,
      (audit) => audit.by_status,
      { awaiting_agent: 2 },
    ],
    ["agent list pm", /^ID +NAME +WORKSPACE +STATUS +MODEL +RUNTIME\n.* m1 /, (all) => all, [
      agent,
    ]],
    ["agent inspect pm", /WorkspaceID: +\S+\n[^]*Model: +m1\n/, (one) => one, agent],
    [
      "agent peers dev",
      /^ID +NAME +WORKSPACE +STATUS +MODEL\n.* m1\n$/,
      (all) => all[0].workspace_id,
      id,
    ],
    [
      "platform audit",
      /^=== Platform Audit \(2 workspaces, 2 agents\) ===\n\nWORKSPACE +STATUS +ROLE +AGENTS +DELEGATIONS\n/,
      (audit) => [audit.workspaces[0], audit.agents[0]],
      [row, agent],
    ],
    ["platform health", /^Status: +ok\nVersion: +dev\n$/, (health) => health.status, "ok"],
    ["workspace restart pm", /^Nothing was restarted/, (restart) => restart.restarted, false],
    [
      "workspace delegate dev pm task",
      /^Delegation queued: \S+ \(status: delegated\)\n$/,
      (sent) => sent.target_id,
      id,
    ],
  ];
  for (const [line, table, pick, expected] of cases) {
    const args = line.split(" ");
    const [text, json] = await Promise.all([world.out(args), world.json(args)]);
    assert.match(text, table);
    assert.deepEqual(pick(json), expected);
  }
  const audit = parse(await world.out(["workspace", "audit", "-o", "yaml"]));
  assert.deepEqual(Object.keys(audit), ["workspaces", "agents", "bystatus", "items", "agentlist"]);
  assert.deepEqual(audit.items[0], { ...workspace, parentid: "", workspacedir: "", createdat: "" });
});

Deno.test("a created workspace's token is saved privately, serves without a key, and goes with it", async () => {
  await using world = new World();
  const create = ["workspace", "create", "--runtime", "external", "--api-url", world.sim.url, "-n"];
  const created = await world.json([...create, "bot"]);
  assert.equal(created.connect, `molecule connect ${created.id} --api-url ${world.sim.url}`);
  const { token } = JSON.parse(Deno.readTextFileSync(created.token_file));
  assert.ok(!JSON.stringify(created).includes(token));
  assert.equal(Deno.statSync(created.token_file).mode & 0o777, 0o600);
  world.add("other");
  assert.match(await world.out(["agent", "peers", "bot"], NO_KEY), /other/);
  assert.equal(
    await world.out(["workspace", "delete", "bot"]),
    `Workspace "${created.id}" deleted.\n`,
  );
  assert.ok(!existsSync(created.token_file));

  Deno.removeSync(`${world.box.home}/.config`, { recursive: true });
  Deno.symlinkSync("/nowhere/at/all", `${world.box.home}/.config`);
  assert.match((await world.json([...create, "unsaved"])).auth_token, /^[\w-]{43}$/);
});

Deno.test("a deletion that could not stop the container is still a deletion", async () => {
  await using world = new World();
  world.add("bot");
  world.sim.inject({
    match: /^DELETE/,
    status: 500,
    body: { error: "stop failed", removed_count: 1 },
  });
  assert.match((await world.client.deleteWorkspace("bot")).warning, /could not stop/);
});

Deno.test("errors name the cause and the next step; usage errors exit 2", async () => {
  await using world = new World();
  const [a, b] = [world.add("a"), world.add("b")];
  const twins = [a, b].map(({ id }) => world.add("twin", { parentId: id }).id);
  await world.fails(["workspace", "delete", "twin"], 1, new RegExp(twins.join("[^]*")));
  await world.fails(["workspace", "delete", "a"], 1, /--recursive/);
  await world.fails(["workspace", "inspect", "../health"], 1, /No workspace has the id or name/);
  await world.fails(["workspace", "create", "-n", "x"], 1, /--model/);
  await world.fails(["workspace", "list"], 1, /401[^]*molecule login/, NO_KEY);

  await world.fails(["workspace", "create", "-n", "a{b"], 2, /name: must not hold/);
  await world.fails(["workspace", "lst"], 2, /Did you mean list/);
  await world.fails(["workspace", "list", "-o", "xml"], 2, /table, json, yaml/);
  world.sim.inject({ status: 500 });
  await world.fails(["platform", "health"], 1, /500/);
  world.sim.clearFaults();
  world.sim.inject({ status: 200, body: "<html>" });
  await world.fails(["platform", "health"], 1, /is a Molecule platform/);
  await world.sim.goDown();
  await world.fails(["workspace", "list"], 1, /Cannot reach/);
});

Deno.test("an audit counts past the list's cap, and keeps within the rate limit", async () => {
  await using world = new World({ rateLimit: { limit: 150, windowMs: 1000 } });
  const [boss, worker] = [world.add("boss"), world.add("worker")];
  for (let made = 0; made < 200; made++) world.add(`w${made}`);
  const client = world.clientAs(boss);
  for (let sent = 0; sent < 60; sent++) await client.delegate(boss.id, worker.id, "task");
  const before = world.sim.requestCount;
  const audit = await world.client.auditPlatform({ models: false });
  assert.equal(audit.delegations_by_workspace[boss.id], 60);
  // The list, one for each workspace, and one page of the boss's log: none was refused.
  assert.equal(world.sim.requestCount - before, audit.workspace_count + 2);
});

Deno.test("a long list survives a slow reader and one that leaves", async () => {
  await using world = new World();
  for (let made = 0; made < 5000; made++) world.add(`w${made}`);
  const { command, args } = programCommand("molecule");
  const piped = (reader) =>
    world.box.spawn("bash", [
      "-c",
      `set -o pipefail; "$@" workspace list | ${reader}`,
      "-",
      command,
      ...args,
    ]).finished;
  assert.deepEqual(await piped("(sleep 0.5; wc -l | tr -d ' ')"), {
    code: 0,
    stdout: "5002\n",
    stderr: "",
  });
  assert.deepEqual(await piped("head -c 2"), { code: 0, stdout: "ID", stderr: "" });
});
