/** `deno task soak [--seed n] [--short] [bridge|device]` runs the fault campaigns on loopback. */

import { parseArgs } from "node:util";
import { print } from "../toolchain.ts";
import { soakBridge } from "./bridge/mod.ts";
import { soakDevice } from "./device.ts";

const { values, positionals } = parseArgs({
  args: Deno.args,
  options: { seed: { type: "string", default: "1" }, short: { type: "boolean" } },
  allowPositionals: true,
});
const seed = Number(values.seed);
const scale = values.short ? 0.02 : 1;

const CAMPAIGNS: Record<string, () => Promise<Record<string, number>>> = {
  bridge: () =>
    soakBridge({
      seed,
      messages: 100_000 * scale,
      senders: 50,
      kills: 200 * scale,
      rounds: Math.ceil(20 * scale),
    }),
  device: () => soakDevice({ seed, verbs: 1000 * scale }),
};

for (const name of positionals.length ? positionals : Object.keys(CAMPAIGNS)) {
  const campaign = CAMPAIGNS[name];
  if (!campaign || !Number.isInteger(seed)) {
    print("Usage: deno task soak [--seed n] [--short] [bridge|device]\n");
    Deno.exit(2);
  }
  const start = performance.now();
  const figures = await campaign();
  print(
    `\n${name}: passed with seed ${seed} in ${Math.round((performance.now() - start) / 1000)} s\n`,
  );
  for (const [figure, value] of Object.entries(figures)) print(`  ${figure}: ${value}\n`);
}
