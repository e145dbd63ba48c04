import { type Command, Option } from "commander";
import type { Context } from "../../context.ts";

const FIRMWARES = ["fluid", "legacy", "fluid-1", "fluid-2", "fluid-3"];

export function addSimCommand(program: Command, context: Context): void {
  program.command("sim")
    .description("Run a simulated Molty, with a face and a voice in your browser")
    .addOption(
      new Option("--firmware <name>", "the generation to imitate").choices(FIRMWARES)
        .default("fluid"),
    )
    .option("--relay", "also run a simulated relay, with the device linked to it")
    .option("--listen <address>", "PORT or HOST:PORT (default: 8137 on loopback, or any free port)")
    .action(async function (this: Command) {
      const { runSim } = await import("./run_sim.ts");
      await runSim(this.optsWithGlobals(), context);
    });
}
