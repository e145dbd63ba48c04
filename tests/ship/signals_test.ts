import assert from "node:assert/strict";
import { join } from "node:path";
import { Team } from "../bridge/team.ts";
import { ROOT, systemProgram } from "../support/programs.ts";
import { until } from "../support/waiting.ts";

const tmux = systemProgram("tmux");

/** An agent that answers once the file `go` exists. */
function gatedAgent({ box }) {
  const gate = join(box.cwd, "go");
  const cmd = `cmd=until test -e ${gate}; do sleep 0.05; done; cat`;
  return {
    flags: ["--backend", "exec", "--backend-opt", cmd],
    open: () => Deno.writeTextFile(gate, ""),
  };
}

const inTerminal = {
  "one Ctrl-C under `deno task`": ["send-keys", "C-c"],
  "closing the terminal": ["kill-window"],
};

for (const [name, command] of Object.entries(inTerminal)) {
  Deno.test(`${name} lets the turn in flight finish`, { ignore: !tmux }, async () => {
    await using team = new Team();
    const agent = gatedAgent(team);
    const env = { MOLECULE_API_URL: team.platform.url, MOLECULE_WORKSPACE_TOKEN: team.me.token };
    const screen = (...args) =>
      team.box.spawn(tmux, ["-S", join(team.box.tmp, "tmux"), ...args], { env }).finished;
    await using _ = { [Symbol.asyncDispose]: () => screen("kill-server") };
    const task = [Deno.execPath(), "task", "molecule", "connect", team.me.id, ...agent.flags];
    await screen("new-session", "-d", "-c", ROOT, ...task);
    team.say("hello");
    await until(async () => (await screen("capture-pane", "-p")).stdout.includes("started"));
    await screen(...command);
    // The stream closes as the bridge begins to stop.
    await until(() => !team.platform.openStreams);
    await agent.open();
    await until(() => team.inbox()[0].state === "delivered", 20_000);
    assert.deepEqual(team.told(), ["hello"]);
  });
}

Deno.test("with no terminal, as under nohup, a hang-up does not stop a bridge", async () => {
  await using team = new Team();
  const bridge = team.molecule(["connect", team.me.id, "--backend", "mock"]);
  await until(() => bridge.stderr.includes("connected"));
  bridge.process.kill("SIGHUP");
  team.say("still there?");
  await until(() => team.told().length);
  assert.doesNotMatch(bridge.stderr, /stopping/);
});
