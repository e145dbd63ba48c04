/** The MCP servers: start-up, the cost of a call, and memory. */

import { join } from "node:path";
import { openDevice } from "../../lib/device/open.ts";
import { startDeviceSim } from "../../lib/sim/device/mod.ts";
import type { Program } from "../../lib/system/process.ts";
import { programCommand, Sandbox } from "../../tests/support/sandbox.ts";
import { bundle } from "../bundle.ts";
import { connect } from "./mcp_client.ts";
import { elapsedMs, inTurns, residentMegabytes, type Result } from "./measure.ts";

const STARTS = 25;
const TIMED_CALLS = 3000;
const SOAK_CALLS = 50_000;
const EMPTY_SERVER = join(import.meta.dirname!, "mcp_empty_server.ts");

/** Runs `entry` with the flags that our programs get. */
function denoRun(entry: string, ...rest: string[]): Program {
  const { command, args } = programCommand("molty");
  return { command, args: [...args.slice(0, -2), entry, ...rest] };
}

async function* startUp(form: string, main: string, empty: string, env: Record<string, string>) {
  const programs = [
    denoRun(empty),
    denoRun(main, "molty", "mcp"),
    denoRun(main, "molecule", "mcp"),
  ];
  const [baseline, ...times] = await inTurns(
    STARTS,
    programs.map((program) => async () => {
      const start = performance.now();
      await using server = await connect(program, env);
      await server.request("tools/list");
      return performance.now() - start;
    }),
  );
  for (const [index, ours] of times.entries()) {
    yield {
      measure: `${["molty", "molecule"][index]} mcp, ${form}: spawn to tool list`,
      unit: "ms",
      ours,
      baseline,
      goal: { text: "within 1.3× of an empty server", met: ours <= baseline! * 1.3 },
    };
  }
}

export default async function* (): AsyncGenerator<Result> {
  await using sim = await startDeviceSim({ timeScale: 0 });
  await using sandbox = new Sandbox({
    MOLTY_URL: sim.url,
    MOLECULE_API_URL: "http://127.0.0.1:1",
    MOLECULE_API_KEY: "unused",
  });
  const { env, root } = sandbox;
  const [main, empty] = [await bundle(join(root, "bundle")), join(root, "empty.js")];
  await new Deno.Command(Deno.execPath(), {
    args: ["bundle", "-q", "--minify", "--output", empty, EMPTY_SERVER],
  }).spawn().status;
  yield* startUp("bundled", main, empty, env);
  yield* startUp("from source", join(import.meta.dirname!, "../../main.ts"), EMPTY_SERVER, env);

  await using server = await connect(denoRun(main, "molty", "mcp"), env);
  await using device = await openDevice({ url: sim.url, lockDirectory: join(root, "locks") });
  const call = () => server.request("tools/call", { name: "molty_imu" });
  const [ours, baseline] = await inTurns(TIMED_CALLS, [
    () => elapsedMs(call),
    () => elapsedMs(() => device.imu()),
  ]) as [number, number];
  yield {
    measure: "molty_imu, beside the API's imu()",
    unit: "ms",
    ours,
    baseline,
    goal: { text: "under 1 ms added", met: ours - baseline < 1 },
  };

  // Memory saws between collections, so compare the peaks of two stretches.
  const samples: number[] = [];
  for (let calls = 1; calls <= SOAK_CALLS; calls++) {
    await call();
    if (calls % 1000 === 0) samples.push(await residentMegabytes(server.pid));
  }
  const [early, late] = [samples.slice(10, 20), samples.slice(-10)]
    .map((stretch) => Math.max(...stretch)) as [number, number];
  yield {
    measure: "Peak memory in calls 40,000 to 50,000, beside 10,000 to 20,000",
    unit: "MB",
    ours: late,
    baseline: early,
    goal: { text: "level, within 10%", met: late <= early * 1.1 },
  };
}
