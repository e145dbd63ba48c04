import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import config from "../../deno.json" with { type: "json" };
import { DENO_FLAGS } from "../../commands/deno_flags.ts";
import { commandReference, REFERENCE_PATH } from "../../scripts/command_reference.ts";
import { ROOT } from "../support/programs.ts";

const PAGES = [...Deno.readDirSync(join(ROOT, "docs"))]
  .flatMap(({ name }) => name.endsWith(".md") ? join(ROOT, "docs", name) : [])
  .concat(join(ROOT, "README.md"));

Deno.test("the command reference is true to the command trees (deno task reference)", () => {
  assert.equal(Deno.readTextFileSync(REFERENCE_PATH), commandReference());
});

Deno.test("the manual's links, headings and tasks exist, and nothing uses -A", () => {
  const anchors = (path) =>
    [...Deno.readTextFileSync(path).matchAll(/^#+ (.*)/gm)]
      .map(([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
  for (const page of PAGES) {
    const text = Deno.readTextFileSync(page);
    for (const [link, file, anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(
        existsSync(target) && (!anchor || anchors(target).includes(anchor)),
        `${page}: ${link}`,
      );
    }
    for (const [line, task] of text.matchAll(/deno(?:@[\d.]+)? task (?:-q )?([a-z][\w-]*)/g)) {
      assert.ok(task in config.tasks, `${page}: ${line}`);
    }
    assert.doesNotMatch(text, /deno .*(-A\b|--allow-all)/, page);
  }
});

Deno.test("the tasks' permission sets are the flags that the binaries get", () => {
  const granted = DENO_FLAGS.flatMap((flag) => /^--allow-(\w+)$/.exec(flag)?.[1] ?? []);
  for (const program of ["molecule", "molty"]) {
    assert.deepEqual(Object.keys(config.permissions[program]), granted);
    assert.match(config.tasks[program], new RegExp(`--no-prompt -P=${program} `));
  }
  assert.ok(!granted.includes("ffi"));
  assert.ok(config.tasks.molecule.includes(DENO_FLAGS.at(-1)));
});
