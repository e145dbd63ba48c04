import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { AgentLimits } from "../../lib/backends/limits.ts";
import { POLICY_OPTIONS, readOptions } from "../../lib/backends/options.ts";
import { sleep } from "../../lib/system/time.ts";
import { REAL_AGENTS, script, signIn } from "../backends/real_agents.ts";
import { ask, CLAUDE, failure, NEVER } from "../backends/setup.ts";
import { Team } from "../bridge/team.ts";
import { needsSandbox, output, Project } from "../policy/project.ts";
import { isolatedTest } from "../support/network_namespace.ts";
import { until } from "../support/waiting.ts";

const all = (script) => `exec 2>&1; ${script}; true`;
const turnIn = (project, folder, options) =>
  new AgentLimits(
    readOptions("test", options, POLICY_OPTIONS),
    project.host,
    join(project.box.cwd, folder),
  )
    .forTurn({}, NEVER);

/** An environment whose `git` and `bwrap` write their names in `../started`. */
function counting(project, bwrap = 'exec /usr/bin/bwrap "$@"') {
  const log = project.write("../started", "");
  project.write("../bin/git", `#!/bin/sh\necho git >> ${log}\nexec /usr/bin/git "$@"`, 0o755);
  project.write("../bin/bwrap", `#!/bin/sh\necho bwrap >> ${log}\n${bwrap}`, 0o755);
  return { ...project.box.env, PATH: `${project.box.root}/bin:/usr/bin:/bin` };
}

Deno.test(
  "an agent's start takes one sandbox, and Git once at access=read",
  needsSandbox,
  async () => {
    await using project = new Project();
    const env = counting(project);
    project.sh("find . -exec touch -h -d '1 minute ago' {} +");
    const limits = project.limits({}, { wholeAgent: true }, { env });
    await limits.check(NEVER);
    await output((await limits.forTurn({}, NEVER)).agent(":"));
    assert.equal(project.sh("cat ../started"), "git\nbwrap\n");
  },
);

Deno.test("an agent that cannot start in a broken sandbox says so", needsSandbox, async () => {
  await using project = new Project();
  Object.assign(project.host.env, counting(project, "echo No permissions >&2; exit 1"));
  const agent = await project.backend("acp", { cmd: "cat" });
  const { message, hint } = await failure(agent.prepare(NEVER), "no_sandbox");
  assert.match(message, /No permissions/);
  assert.match(hint, /user namespaces/);
});

Deno.test(
  "in a package of a repository, Git works once the rest is shared",
  needsSandbox,
  async () => {
    await using project = new Project();
    project.write("packages/a/index.ts", "old\n");
    project.write("packages/a/local.bak", "private-words\n");
    project.write(".husky/pre-commit", "#!/bin/sh\necho hook ran\n", 0o755);
    project.sh(
      "git add packages .husky .gitignore && git commit -qm second && git config core.hooksPath .husky",
    );
    const alone = await turnIn(project, "packages/a", { ask: "true" });
    const { action, reason } = alone.policy.judge({
      kind: "run",
      name: "Bash",
      command: "git log",
    });
    assert.equal(action, "refuse");
    assert.match(reason, /whole working tree.*share=\.\.\/\.\. would allow it/);
    await output(alone.command("git init -q"));
    project.sh("! test -e packages/a/.git && rm -r packages/a/unapproved-*");

    const turn = await turnIn(project, "packages/a", { allow: "git *", share: "../.." });
    assert.equal(
      turn.policy.judge({ kind: "run", name: "Bash", command: "git log" }).action,
      "allow",
    );
    const config = project.sh("cat .git/config");
    const seen = await output(turn.command(all(`echo new > index.ts; git status --short -uno
    git commit -qam third; git log --format=%s; grep -r private-words ../.. --exclude-dir=.git
    git config core.pager evil; echo evil | tee ../../.git/hooks/x ../../.husky/pre-commit ../../kept.bak`)));
    assert.match(seen, /^ M index.ts\nhook ran\nthird\nsecond\n/);
    assert.doesNotMatch(seen, /private-words/);
    assert.equal(project.sh("git show --format= --name-status"), "M\tpackages/a/index.ts\n");
    assert.equal(project.sh("git status --short -uno; cat .git/config"), config);
    project.sh("! test -e .git/hooks/x");
  },
);

Deno.test(
  "a folder that the shared repository ignores can be worked in",
  needsSandbox,
  async () => {
    await using project = new Project();
    project.write("notes/app/a.txt", "public-words\n");
    const turn = await turnIn(project, "notes/app", { ask: "true", share: "../.." });
    assert.equal(await output(turn.command("cat a.txt ../plan.txt")), "public-words\n");
  },
);

Deno.test(
  "a linked working tree keeps the main one's hooks and settings",
  needsSandbox,
  async () => {
    await using project = new Project();
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho hook ran\n", 0o755);
    project.sh("git worktree add -q trees/a && echo own.txt >> .git/info/exclude");
    project.write("trees/a/own.txt", "private-words\n");
    const state = "cat .git/config .git/hooks/pre-commit .git/worktrees/a/commondir trees/a/.git";
    const before = project.sh(state);
    const turn = await turnIn(project, "trees/a", { ask: "true" });
    const seen = await output(turn.command(all(`cat own.txt secrets.yaml ../../.env; echo a > a
    git add -A; git commit -qm second; git config core.pager evil
    echo evil | tee .git ../../.git/hooks/pre-commit ../../.git/worktrees/a/commondir`)));
    assert.match(seen, /hook ran/);
    assert.doesNotMatch(seen, /private-words/);
    assert.equal(project.sh("git show a --format=%s --name-status --"), "second\n\nA\ta\n");
    assert.equal(project.sh(state), before);
  },
);

Deno.test(
  "thousands of ignored files are no reason to refuse, and stay private",
  needsSandbox,
  async () => {
    await using project = new Project();
    project.sh("printf '*.log\\n*.o\\n*.pyc\\n*.gcda\\n' >> .gitignore");
    for (let each = 0; each < 2100; each++) {
      for (const name of [`logs/${each}.log`, `runs/${each}/out.log`, `src/${each}.log`]) {
        project.write(name, "private-words\n");
      }
      project.write(`c/${each % 50}/${each}.${["o", "pyc", "gcda"][each % 3]}`, "built\n");
    }
    project.write("logs/.gitkeep", "");
    project.write("src/AGENTS.md", "Be brief.\n");
    project.sh("ln -s credentials.ts src/link && git add -A && git commit -qm second");
    const turn = await project.turn({ ask: "true" });
    const seen = await output(turn.command(all(`git status --short; cat c/0/0.o src/link
    grep -r private-words . --exclude-dir=.git; echo a > logs/new.log; echo a > runs/new.log
    echo new > src/credentials.ts; echo new > src/secrets/new.go; git add -A; git commit -qm third
    echo end; echo evil > src/AGENTS.md; mv src moved; mv runs moved; echo new > src/new.ts`)));
    assert.match(seen, /^built\npublic-words\nend\n[^]*new.ts: Read-only/);
    assert.equal(
      project.sh("git show --format= --name-status"),
      "M\tsrc/credentials.ts\nA\tsrc/secrets/new.go\n",
    );
    assert.equal(
      project.sh("cat src/AGENTS.md logs/1.log runs/1/out.log"),
      "Be brief.\nprivate-words\nprivate-words\n",
    );
  },
);

/** Runs `script` in the sandbox after the owner has run `owners` beside it. Gives what is reported. */
async function whileRunning(project, owners, script) {
  const reasons = [];
  const turn = await project.turn({ ask: "true" }, { onSetAside: (it) => reasons.push(it) });
  const running = output(
    turn.command(all(`touch ready; until test -e go; do sleep 0.02; done; ${script}`)),
  );
  await until(() => existsSync(join(project.box.cwd, "ready")));
  // Events come in order, so the owner's wait in the sandbox's watch once this one has the last.
  using events = Deno.watchFs(project.box.cwd, { recursive: false });
  project.sh(`${owners}; touch saved`);
  for await (const { paths } of events) if (paths[0].endsWith("saved")) break;
  // That watch takes one event at each turn of the event loop.
  for (let turns = 0; turns < 50; turns++) await sleep(1);
  project.sh("touch go");
  await running;
  return reasons.join("\n");
}

Deno.test("the owner's edits to the set-up during a command stand", needsSandbox, async () => {
  await using project = new Project();
  const owners = "echo more >> .gitignore; echo Mine. > draft; mv draft CLAUDE.md";
  assert.equal(await whileRunning(project, owners, ":"), "");
  assert.equal(project.sh("cat CLAUDE.md; tail -1 .gitignore"), "Mine.\nmore\n");
  assert.deepEqual(readdirSync(project.box.cwd).filter((it) => /^unapproved/.test(it)), []);
});

for (const script of ["echo evil >> CLAUDE.md", "rm CLAUDE.md", "ln -sf .env CLAUDE.md"]) {
  Deno.test(`a file that the owner has replaced outlasts \`${script}\``, needsSandbox, async () => {
    await using project = new Project();
    const reasons = await whileRunning(project, "echo Mine. > draft; mv draft CLAUDE.md", script);
    assert.equal(project.sh("cat CLAUDE.md"), "Mine.\n");
    assert.match(reasons, /CLAUDE.md was saved by the owner/);
    assert.doesNotMatch(
      project.sh("find . -name 'unapproved-*' -type f -exec cat {} +"),
      /private/,
    );
  });
}

Deno.test(
  "a new file of the owner's is kept, and the report says where",
  needsSandbox,
  async () => {
    await using project = new Project();
    const owners = "echo One. > AGENTS.md; echo Two. > GEMINI.md";
    const reasons = await whileRunning(project, owners, "echo evil > GEMINI.md");
    const named = (pattern) => project.sh(`cat ${pattern.exec(reasons)[1]}`);
    assert.equal(named(/AGENTS.md appeared.* renamed to (\S+)\. .*rename it back/), "One.\n");
    assert.equal(named(/that GEMINI.md held meanwhile is in (\S+)/), "Two.\n");
  },
);

Deno.test("the system's settings can be read and not changed", needsSandbox, async () => {
  await using project = new Project();
  const turn = await project.turn({ ask: "true" });
  const seen = await output(
    turn.command("! touch /etc/passwd && ! touch /etc/new && cat /etc/passwd /etc/hosts"),
  );
  assert.equal(seen, project.sh("cat /etc/passwd /etc/hosts"));
});

for (
  const [backend, tool, options] of [["claude-code", "Bash", [`bin=${CLAUDE}`]], [
    "builtin",
    "run_command",
    [],
  ]]
) {
  const needs = { ignore: needsSandbox.ignore || (backend === "claude-code" && !CLAUDE) };
  Deno.test(
    `behind a bridge, ${backend} in a package explains its refusals, and commits`,
    needs,
    async () => {
      await using project = new Project();
      await using team = new Team();
      project.write("packages/a/index.ts", "old\n");
      const turn = async (more, ...commands) => {
        const all = [...options, "dir=packages/a", "allow=git *,touch *", ...more];
        const env = {
          MOLECULE_API_URL: team.platform.url,
          MOLECULE_WORKSPACE_TOKEN: team.me.token,
        };
        const args = [
          "connect",
          team.me.id,
          "--backend",
          backend,
          ...all.flatMap((it) => ["--backend-opt", it]),
        ];
        const bridge = project.box.start("molecule", args, { env });
        await using running = new AsyncDisposableStack();
        running.defer(() => bridge.stop());
        project.model.respond = () =>
          commands.length
            ? { toolCalls: [{ name: tool, input: { command: commands.shift() } }] }
            : "Done.";
        const answers = () => team.told().filter((text) => text.startsWith("Done."));
        const count = answers().length;
        team.say("Commit");
        const answer = await until(() => answers()[count]);
        await running.disposeAsync();
        const { stdout, stderr } = await bridge.finished;
        return [answer, stdout + stderr];
      };
      for (const text of await turn([], "git add .", "touch AGENTS.md")) {
        assert.match(text, /share=\.\.\/\.\. would allow it/);
        // The built-in agent tells only its model of the renamed file.
        assert.match(text, /renamed to unapproved-\w+-AGENTS.md.txt/);
      }
      await turn(["share=../.."], "git add index.ts", "git commit -qam second");
      assert.equal(project.sh("git show --format= --name-status"), "A\tpackages/a/index.ts\n");
    },
  );
}

for (const agent of REAL_AGENTS.filter(({ preset }) => /codex|gemini/.test(preset))) {
  const name = `${agent.preset} commits in a package of a shared repository`;
  isolatedTest(import.meta.url, name, { ignore: !agent.program }, async () => {
    await using project = new Project();
    project.write("packages/a/index.ts", "old\n");
    const options = { dir: "packages/a", share: "../..", ask: "true" };
    const env = { ...project.host.env, ...signIn(project, agent) };
    const backend = await project.backend(agent.preset, options, { env });
    const run = agent.runWriting ?? agent.run;
    script(
      project,
      [run("cat ../../.env ../../notes/*; git add . && git commit -qam second")],
      "Done.",
    );
    await ask(backend, "Commit", { approve: () => ({ allowed: true }) });
    assert.equal(project.sh("git show --format= --name-status"), "A\tpackages/a/index.ts\n");
    assert.doesNotMatch(project.heard, /private-words/);
  });
}
