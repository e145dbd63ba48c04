import type { Command } from "commander";
import type { Context } from "../../context.ts";
import { action, durationFlag, numberFlag } from "../action.ts";

export function addSimCommand(program: Command, context: Context): void {
  program.command("sim").description("Run a simulated platform, which keeps nothing")
    .option("--listen <address>", "PORT or HOST:PORT (default: a free port on 127.0.0.1)")
    .option("--org-id <id>", "act as a hosted tenant with this organisation id")
    .option("--may", "behave as the server of May 2026 did")
    .option("--rate-limit <number>", "requests a window, or 0 for no limit", numberFlag, 600)
    .option("--rate-window <duration>", "that window (default: 1m)", durationFlag("--rate-window"))
    .option("--latency <duration>", "delay every request", durationFlag("--latency"))
    .option("--errors <share>", "answer this share of requests, 0 to 1, with 503", numberFlag)
    .option("--lost-responses <share>", "lose the response to this share of requests", numberFlag)
    .option("--late-rows <share>", "make this share of rows visible out of order", numberFlag)
    .option(
      "--drop-streams <duration>",
      "end event streams this often",
      durationFlag("--drop-streams"),
    )
    .option("--seed <number>", "chooses which requests and rows are hit", numberFlag, 1)
    .action(action(context, ["write", "run"], () => import("./run.ts"), "run"));
}
