import assert from "node:assert/strict";
import { join } from "node:path";
import { runProgram, shellProgram } from "../../lib/system/process.ts";
import { ROOT, SYSTEM_PATH } from "../support/programs.ts";
import { Sandbox } from "../support/sandbox.ts";
import { isAlive, until } from "../support/waiting.ts";

const decode = (bytes) => new TextDecoder().decode(bytes);

function run(script, options = {}) {
  return runProgram({
    ...shellProgram(script),
    env: { PATH: SYSTEM_PATH },
    label: "The command",
    timeoutMs: 30_000,
    maxOutputBytes: 2 ** 23,
    ...options,
  });
}

Deno.test("a large input goes through a child without blocking", async () => {
  const input = "é".repeat(2 ** 20);
  assert.equal(decode((await run("cat", { input })).stdout), input);
  assert.equal(decode((await run("echo early", { input })).stdout), "early\n");
});

Deno.test("a child never inherits our credentials", async () => {
  const env = { MOLECULE_WORKSPACE_TOKEN: "a", MOLECULE_API_KEY: "b", MOLTY_TOKEN: "c", KEPT: "d" };
  const seen = decode((await run("/usr/bin/env", { env })).stdout);
  assert.match(seen, /KEPT=d/);
  assert.doesNotMatch(seen, /MOL/);
});

Deno.test("a failure keeps stderr out of its message", async () => {
  await assert.rejects(run("echo private >&2; exit 3"), {
    code: "command_failed",
    message: "The command exited with status 3",
    details: { stderr: "private" },
  });
  await assert.rejects(run("", { command: "no-such-program" }), { code: "missing_program" });
  await assert.rejects(run("yes"), { code: "too_large" });
  await assert.rejects(run("sleep 60", { timeoutMs: 50 }), { code: "timeout" });
});

Deno.test("an interrupt kills descendants, also those in another group", async () => {
  const stop = new AbortController();
  let seen = "";
  const script = `sleep 60 & echo $!; bash -c 'set -m; sleep 60 & echo $!; wait' & wait`;
  const running = run(script, { signal: stop.signal, onOutput: (chunk) => seen += decode(chunk) });
  const pids = await until(() => seen.match(/^(\d+)\n(\d+)\n/)?.slice(1).map(Number));
  assert.ok(pids.every(isAlive));
  stop.abort(new Error("enough"));
  await assert.rejects(running, /enough/);
  await until(() => !pids.some(isAlive), 5000);
});

Deno.test("a background process neither holds up the result nor survives it", async () => {
  const pid = Number(decode((await run("sleep 60 & echo $!")).stdout));
  await until(() => !isAlive(pid), 5000);
});

Deno.test("children die with a parent that is killed outright", async () => {
  await using box = new Sandbox();
  const parent = box.spawn(Deno.execPath(), [
    "eval",
    `import { Child, shellProgram } from ${JSON.stringify(join(ROOT, "lib/system/process.ts"))};
     const child = new Child({ ...shellProgram("read go; sleep 60 & echo $!; wait"), env: {} });
     await child.write("\\n");
     await child.stdout.pipeTo(Deno.stdout.writable);`,
  ]);
  const pid = Number(await until(() => parent.stdout));
  assert.ok(isAlive(pid));
  await parent.stop("SIGKILL");
  await until(() => !isAlive(pid), 5000);
});
