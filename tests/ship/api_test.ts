import assert from "node:assert/strict";
import { join } from "node:path";
import { ROOT } from "../support/programs.ts";
import { Sandbox } from "../support/sandbox.ts";

const OUTPUTS = {
  "custom_backend.ts": /^That makes 2 words from you.\nThat makes 5 words from you.\n$/,
  "desk_beeper.ts": /^Spoke for 190 ms\n$/,
  "team_report.ts": /^lead: awaiting_agent\nlead has a team, so it stays\n\d+ requests\n$/,
};

for (const { name } of Deno.readDirSync(join(ROOT, "examples"))) {
  Deno.test(`the example ${name} runs with the flags that it names`, async () => {
    await using box = new Sandbox();
    const path = join(ROOT, "examples", name);
    const flags = Deno.readTextFileSync(path).match(/--allow-\S+/g);
    const { code, stdout, stderr } = await box
      .spawn(Deno.execPath(), ["run", "-q", "--no-prompt", ...flags, path]).finished;
    assert.equal(code, 0, stderr);
    assert.match(stdout, OUTPUTS[name]);
  });
}

Deno.test("importing the API needs no permission, prints nothing and starts nothing", async () => {
  await using box = new Sandbox();
  for (const module of ["mod.ts", "lib/sim/mod.ts"]) {
    const args = ["run", "-q", "--no-prompt", join(ROOT, module)];
    assert.deepEqual(await box.spawn(Deno.execPath(), args).finished, {
      code: 0,
      stdout: "",
      stderr: "",
    });
  }
});
