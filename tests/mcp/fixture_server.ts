/** A server over tools whose timing a test controls. The argument is JSON for `serve`'s options. */

// deno-lint-ignore-file no-console
import process from "node:process";
import * as z from "zod";
import { outputTo } from "../../commands/output_stream.ts";
import { MolkitError, toMolkitError } from "../../lib/system/errors.ts";
import { sleep } from "../../lib/system/time.ts";
import { defineTool } from "../../lib/system/tool.ts";
import { serve } from "../../mcp/server.ts";
import { divertStrayOutput } from "../../mcp/stray_output.ts";

const log = outputTo(Deno.stderr).write;
const stop = new AbortController();
Deno.addSignalListener("SIGTERM", () => stop.abort());
let released = false;
Deno.addSignalListener("SIGUSR2", () => released = true);
let count = 0;

const tools = [
  defineTool({
    name: "echo",
    description: "Gives back its text, and its place among the calls.",
    effect: "read",
    input: z.strictObject({ text: z.string().default("") }),
    call: ({ text }) => Promise.resolve({ text, place: count++ }),
  }),
  defineTool({
    name: "hold",
    description: "Runs until SIGUSR2, and takes a moment to tidy up.",
    effect: "write",
    input: z.strictObject({}),
    async call(_, { signal }) {
      log("holding\n");
      try {
        while (!released) await sleep(10, signal);
        return { released };
      } finally {
        await sleep(50);
        log("tidied\n");
      }
    },
  }),
  defineTool({
    name: "fail",
    description: "Fails with a partial result.",
    effect: "destroy",
    input: z.strictObject({}),
    call() {
      throw new MolkitError("jammed", "It is jammed", { hint: "Oil it", details: { part: 3 } });
    },
  }),
  defineTool({
    name: "chatter",
    description: "Prints as a careless library would.",
    effect: "read",
    input: z.strictObject({}),
    call() {
      console.log("by log");
      console.info("by info");
      console.table([{ by: "table" }]);
      process.stdout.write("by write\n");
      return Promise.resolve({});
    },
  }),
];

divertStrayOutput();
try {
  await serve({ name: "fixture", instructions: "Test with these.", tools }, {
    input: Deno.stdin.readable,
    output: outputTo(Deno.stdout),
    stop: stop.signal,
    ...JSON.parse(Deno.args[0] ?? "{}"),
  });
} catch (error) {
  log(`${toMolkitError(error).code}\n`);
  Deno.exit(1);
}
Deno.exit(0);
