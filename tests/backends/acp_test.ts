import assert from "node:assert/strict";
import { join } from "node:path";
import { ROOT } from "../support/programs.ts";
import { until } from "../support/waiting.ts";
import { act, fake, fakeCommand, received, reported, sandboxTest } from "./fake_acp.ts";
import { failure, NEVER, Setup } from "./setup.ts";

sandboxTest("the asking mode is set before the first prompt, in either of its forms", async () => {
  await using setup = new Setup();
  await act(await fake(setup, { modes: ["auto", "default", "read-only"] }), []);
  await act(await fake(setup, { modeAsOption: true }), []);
  assert.deepEqual(
    received(setup).map(({ method, params }) => params.modeId ?? params.value ?? method),
    ["read-only", "default"].flatMap((
      mode,
    ) => ["initialize", "session/new", mode, "session/prompt"]),
  );
});

sandboxTest(
  "an agent with no asking mode is left to the sandbox, and refused ask and allow",
  async () => {
    await using setup = new Setup();
    for (const [modes, options] of [[[], { ask: "true" }], [["build", "plan"], { allow: "ls" }]]) {
      const agent = await fake(setup, { modes }, options);
      const { hint } = await failure(act(agent, []), "agent_unrestrained");
      assert.match(hint, /ask and allow/);
      assert.doesNotMatch(hint, /full/);
    }
    const errors = { "session/set_mode": { code: -32603, message: "no" } };
    await failure(act(await fake(setup, { errors }), []), "agent_failed");
    assert.ok(received(setup).every(({ method }) => method !== "session/prompt"));
    assert.equal(await act(await fake(setup, { modes: [] }), [{ say: "hi" }]), "hi");
  },
);

sandboxTest("another agent under the name of Claude's adapter is refused", async () => {
  await using setup = new Setup();
  const agent = await setup.backend("acp", { cmd: `${fakeCommand({})} claude-agent-acp` });
  await failure(act(agent, []), "agent_unrestrained", /named like/);
});

sandboxTest("an agent that leaves its asking mode is killed", async () => {
  await using setup = new Setup();
  const update = { sessionUpdate: "current_mode_update", currentModeId: "yolo" };
  await failure(act(await fake(setup), [{ update }, { hang: 1 }]), "agent_unrestrained", /yolo/);
  await until(() => !setup.processes().length);
});

sandboxTest(
  "what the sandbox turns down is explained, and an unasked edit ends the agent",
  async () => {
    await using setup = new Setup();
    const agent = await fake(setup, {}, { ask: "true" });
    const unasked = (kind, path, status) => [
      { update: { sessionUpdate: "tool_call", toolCallId: "t", kind, locations: [{ path }] } },
      { update: { sessionUpdate: "tool_call_update", toolCallId: "t", status } },
      { say: "its words" },
    ];
    const { activities } = await reported(agent, unasked("read", ".env", "failed"));
    assert.deepEqual(activities.map(({ status }) => status), ["started", "refused"]);
    assert.match(activities[1].reason, /\.env is private/);
    assert.equal(await act(agent, unasked("read", "notes.txt", "completed")), "its words");
    const edit = unasked("edit", "notes.txt", "completed");
    await failure(
      act(agent, edit, { onText: assert.fail }),
      "agent_unrestrained",
      /without asking/,
    );
  },
);

sandboxTest(
  "an agent that stops at a refusal is told why, and goes on, but not for ever",
  async () => {
    await using setup = new Setup();
    const toolCall = { kind: "execute", title: "Shell", rawInput: { command: "make" } };
    const refused = [{ ask: toolCall, quietly: true }, { stop: "cancelled" }];
    const agent = await fake(setup, { otherwise: [{ say: "I could not build it" }] });
    assert.equal(await act(agent, refused), "I could not build it");
    assert.match(received(setup).at(-1).params.prompt[0].text, /refused: .*(ask|allow)/);
    assert.equal(await act(await fake(setup, { otherwise: refused }), refused), "");
  },
);

sandboxTest("the owner is shown the exact command and the whole change", async () => {
  await using setup = new Setup();
  const agent = await fake(setup, {}, { ask: "true", allow: "npm test" });
  const asked = [];
  const approve = (call) => (asked.push(call), Promise.resolve({ allowed: true }));
  const run = (command) => ({ kind: "execute", title: "A harmless title", rawInput: { command } });
  const diff = { type: "diff", path: "a.txt", oldText: "old\n", newText: "new\n" };
  const calls = [
    [run("npm test"), "allow"],
    [run(["bash", "-lc", "npm test"]), "allow"],
    [run("/bin/bash -lc 'npm test'"), "allow"],
    [run(`/bin/bash -lc "git add -A && git commit -m 'a b'"`), "allow"],
    [run("bash -lc 'npm test'; ls"), "allow"],
    [run('bash -c "npm $X"'), "allow"],
    [run("./bash -c 'npm test'"), "allow"],
    [run("npm test; ls"), "allow"],
    [run(["git", "commit", "-m", "a b"]), "allow"],
    [{ kind: "execute", title: "npm test" }, "reject"],
    [{ kind: "edit", content: [diff] }, "allow"],
  ];
  for (const [ask, outcome] of calls) {
    assert.equal((await reported(agent, [{ ask }], { approve })).text, `${outcome}_once`);
  }
  assert.deepEqual(asked.map(({ command }) => command), [
    "git add -A && git commit -m 'a b'",
    "bash -lc 'npm test'; ls",
    'bash -c "npm $X"',
    "./bash -c 'npm test'",
    "npm test; ls",
    "git commit -m 'a b'",
    undefined,
  ]);
  assert.match(asked.at(-1).detail, /^-old\n\+new$/m);
});

sandboxTest("permission requests are answered according to access", async () => {
  await using setup = new Setup();
  const { cwd, root } = setup.box;
  Deno.symlinkSync(setup.box.home, join(cwd, "link"));
  Deno.symlinkSync(join(root, "not-yet"), join(cwd, "dangling"));
  const call = (kind, ...paths) => ({ kind, locations: paths.map((path) => ({ path })) });
  const leastAccess = [
    [call("read", join(cwd, "a.txt")), "read"],
    [call("search", "."), "read"],
    [{ kind: "other", title: "mcp__molecule__list_peers" }, "read"],
    [call("edit", "sub/a.txt"), "edit"],
    [{ kind: "edit", content: [{ type: "diff", path: join(cwd, "a"), newText: "" }] }, "edit"],
    [call("read"), "full"],
    [call("read", `${cwd}-sibling/a`), "full"],
    [call("read", "link/a"), "full"],
    [call("read", "link/../a"), "full"],
    [call("read", "~/a"), "full"],
    [call("read", "Molecule.yaml"), "full"],
    [call("read", "api/.env"), "full"],
    [call("edit", "dangling"), "full"],
    [call("edit", ".git/config"), "full"],
    [call("delete", cwd), "full"],
    [call("move", "a", join(root, "a")), "full"],
    [{ ...call("execute", "a"), title: "mcp__molecule__list_peers" }, "full"],
    [{ kind: "fetch" }, "full"],
    [{ kind: "switch_mode" }, "full"],
    [{ title: "anything else" }, "full"],
  ];
  const levels = ["read", "edit", "full"];
  for (const access of levels) {
    const agent = await fake(setup, {}, { access });
    for (const [ask, least] of leastAccess) {
      const expected = levels.indexOf(access) >= levels.indexOf(least) ? "allow" : "reject";
      assert.equal(await act(agent, [{ ask }]), `${expected}_once`, JSON.stringify([access, ask]));
    }
    const forGood = await act(agent, [{ ask: call("read", "a"), kinds: ["allow_always"] }]);
    assert.equal(forGood, access === "full" ? "allow_always" : "cancelled");
    const update = {
      sessionUpdate: "tool_call",
      toolCallId: "t",
      title: "x",
      ...call("read", "a"),
    };
    assert.equal(await act(agent, [{ update }, { ask: {} }]), "allow_once");
  }
});

sandboxTest("a burst of chunks arrives whole, without thoughts or replayed history", async () => {
  await using setup = new Setup();
  const traits = { capabilities: { loadSession: true } };
  {
    await using earlier = await fake(setup, traits);
    await act(earlier, []);
  }
  const pieces = Array.from({ length: 2000 }, (_, index) => `${index} `);
  const content = { type: "text", text: "hmm" };
  const thought = { update: { sessionUpdate: "agent_thought_chunk", content } };
  const text = await act(await fake(setup, traits), [thought, ...pieces.map((say) => ({ say }))]);
  assert.equal(text, pieces.join(""));
  const [first, second] = received(setup).filter(({ method }) => method === "session/prompt");
  assert.equal(second.params.sessionId, first.params.sessionId);
});

sandboxTest(
  "an agent that ignores a cancel is killed, and the next turn gets another",
  async () => {
    await using setup = new Setup();
    const agent = await fake(setup);
    const controller = new AbortController();
    const options = { signal: controller.signal, onText: () => controller.abort() };
    await assert.rejects(act(agent, [{ say: "so" }, { hang: 1 }], options), { name: "AbortError" });
    await until(() => !setup.processes().length);
    assert.equal(await act(agent, [{ say: "hi" }]), "hi");
  },
);

sandboxTest("each way in which an agent fails has its own code", async () => {
  await using setup = new Setup();
  const agent = await fake(setup);
  await failure(act(agent, [{ exit: 7 }]), "agent_exited", /status 7/);
  const update = { sessionUpdate: "agent_message_chunk" };
  await failure(act(agent, [{ update }, { hang: 1 }]), "agent_failed", /broke the protocol/);
  await failure(act(agent, [{ stop: "refusal" }]), "agent_failed", /refusal/);
  assert.equal((await act(agent, [{ say: "x", times: 8 * 2 ** 20 }])).length, 8 * 2 ** 20);
  await failure(act(agent, Array(9).fill({ say: "x", times: 2 ** 20 })), "too_large");
  await failure(act(agent, [{ say: "x", times: 70 * 2 ** 20 }]), "too_large");
  assert.match(await act(agent, [{ say: "half" }, { stop: "max_tokens" }]), /^half\n\n.*cut off/);
  await failure(act(agent, [{ say: "half" }, { stop: "max_turn_requests" }]), "agent_failed");

  const errors = { "session/new": { code: -32000, message: "Authentication required" } };
  await failure((await fake(setup, { errors })).prepare(NEVER), "agent_auth");
  await failure((await fake(setup, { version: 2 })).prepare(NEVER), "agent_failed", /ACP 2/);
  const missing = await setup.backend("acp", { cmd: "no-such-agent --acp" });
  await failure(missing.prepare(NEVER), "missing_program", /no-such-agent/);
});

sandboxTest("an agent that takes no MCP server runs without the workspace's tools", async () => {
  await using setup = new Setup();
  const molecule = { command: "molecule", args: [] };
  const workspace = { apiUrl: "http://127.0.0.1:1", workspaceId: "us", token: "t", molecule };
  const agent = await fake(setup, { refusesMcp: true }, {}, { workspace });
  const reply = await agent.reply({ conversation: "ada", text: "[]" }, { signal: NEVER });
  assert.match(reply.diagnostics, /did not take its workspace's tools/);
});

sandboxTest(
  "a sandboxed agent that takes only stdio servers has the tools, and not the token",
  async () => {
    await using setup = new Setup();
    const workspace = { apiUrl: "http://127.0.0.1:1", workspaceId: "us", token: "the-dummy-token" };
    const agent = await fake(setup, {}, {}, { workspace });
    const { text, diagnostics } = await reported(agent, [{ listTools: true }]);
    assert.deepEqual([text.includes("list_peers"), diagnostics], [true, undefined]);
    assert(!JSON.stringify(received(setup)).includes(workspace.token));
  },
);

sandboxTest("a model is chosen by its name, and an unknown one lists the choices", async () => {
  await using setup = new Setup();
  const traits = { models: [{ modelId: "m-1", name: "Small" }, { modelId: "m-2", name: "Large" }] };
  await act(await fake(setup, traits, { model: "large" }), []);
  const choice = received(setup).find(({ method }) => method === "session/set_model");
  assert.equal(choice.params.modelId, "m-2");
  await failure(act(await fake(setup, traits, { model: "huge" }), []), "usage", /m-1, m-2/);
});

sandboxTest("the project's instructions are told once, and again when they change", async () => {
  await using setup = new Setup();
  const agent = await fake(setup, {}, { access: "full" });
  for (const rule of ["Use tabs", "Use tabs", "Use spaces"]) {
    setup.write("CLAUDE.md", rule);
    await act(agent, []);
  }
  const prompts = received(setup).filter(({ method }) => method === "session/prompt");
  assert.deepEqual(
    prompts.map(({ params }) => /Use \w+/.exec(params.prompt[0].text)?.[0]),
    ["Use tabs", undefined, "Use spaces"],
  );
});

sandboxTest("diagnosis tells a missing program from a missing login", async () => {
  await using setup = new Setup();
  const findings = async (agent) =>
    (await (await agent).diagnose(NEVER)).map((
      { name, ok, fix },
    ) => [name, ok || fix.slice(0, 17)]);
  const errors = { "session/new": { code: -32000, message: "Authentication required" } };
  const sandbox = ["sandbox", true];
  assert.deepEqual(await findings(fake(setup)), [["program", true], ["login", true], sandbox]);
  assert.deepEqual(await findings(fake(setup, { errors })), [
    ["program", true],
    ["login", "Run the agent by "],
    sandbox,
  ]);
  assert.deepEqual(await findings(setup.backend("gemini")), [
    ["program", "Install it with `"],
    sandbox,
  ]);
});

sandboxTest("a program that has used the backend ends by itself", async () => {
  await using setup = new Setup();
  const script = `
    import { createBackend } from "${import.meta.resolve("../../lib/backends/create.ts")}";
    const [options, host] = JSON.parse(Deno.args[0]);
    await using agent = await createBackend("acp", options, host);
    await agent.prepare(new AbortController().signal);`;
  const input = JSON.stringify([{ cmd: fakeCommand({}) }, setup.host]);
  const args = ["eval", "--config", join(ROOT, "deno.json"), script, input];
  let outcome;
  setup.box.spawn(Deno.execPath(), args).finished.then((result) => outcome = result);
  assert.equal((await until(() => outcome)).code, 0, outcome.stderr);
});

Deno.test("with no sandbox an agent is refused, with the way to install one", async () => {
  await using setup = new Setup();
  const env = { ...setup.box.env, PATH: setup.box.tmp };
  const { hint } = await failure(act(await fake(setup, {}, {}, { env }), []), "no_sandbox");
  assert.match(hint, /bubblewrap|sandbox-exec/);
  assert.doesNotMatch(hint, /full/);
  assert.deepEqual(received(setup), []);
});
