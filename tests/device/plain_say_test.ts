import assert from "node:assert/strict";
import * as fc from "fast-check";
import { fromGoFlags } from "../../commands/molty/go_flags.ts";
import { plainSay } from "../../commands/molty/plain_say.ts";
import { createProgram } from "../../commands/molty/program.ts";

Deno.test("the short way reads a line of say just as commander does", async () => {
  const silent = { write() {} };
  const word = fc.constantFrom("say", "Hi", "", "--json", "--device", "--tts-cmd", "--", "--wav");
  const lines = fc.tuple(fc.array(word, { maxLength: 2 }), fc.array(word, { maxLength: 4 }))
    .map(([before, after]) => [...before, "say", ...after]).filter(plainSay);
  await fc.assert(
    fc.property(lines, (args) => {
      const program = createProgram({ stdout: silent, stderr: silent });
      let read;
      program.commands.find((command) => command.name() === "say")
        .action((words, _, command) => void (read = { flags: command.optsWithGlobals(), words }));
      program.parse(fromGoFlags(args, program, {}), { from: "user" });
      assert.deepEqual(plainSay(args), read);
    }),
    { seed: 3, numRuns: 200 },
  );
});
