import { join } from "node:path";
import { createBackend } from "../../../lib/backends/create.ts";
import { runBridge } from "../../../lib/bridge/bridge.ts";
import type { Trouble } from "../../../lib/bridge/events.ts";
import { startPlatformSim } from "../../../lib/sim/platform/mod.ts";
import { MolkitError } from "../../../lib/system/errors.ts";
import { readLines } from "../../../lib/system/streams.ts";
import { terminalSafe } from "../../../lib/system/text.ts";
import { abortable, formatDuration } from "../../../lib/system/time.ts";
import { type BackendFlags, backendOptions } from "../../backend_flags.ts";
import type { Context } from "../../context.ts";
import { type Format, Printer } from "../output/printer.ts";
import type { GlobalFlags } from "../session.ts";
import { eventLogger } from "./log.ts";
import { startsPrograms } from "./permissions.ts";

const GREETING = "Hello! Who is there?";

/** Sends the user's words through the platform, and gives the answer that comes back through it. */
type Ask = (text: string) => Promise<string>;

export async function demo(flags: GlobalFlags & BackendFlags, context: Context): Promise<void> {
  if (!startsPrograms(flags)) context.drop("run");
  const { stop } = context.interrupts();
  const printer = new Printer((flags.output ?? "table") as Format, context);
  await using undo = new AsyncDisposableStack();
  const stateDirectory = undo.adopt(
    await Deno.makeTempDir({ prefix: "molkit-demo-" }),
    (path) => Deno.remove(path, { recursive: true }),
  );
  const platform = undo.use(startPlatformSim());
  const { id: workspaceId, token } = platform.createWorkspace({ name: "demo" });
  const workspace = { apiUrl: platform.url, workspaceId, token };
  const backend = undo.use(
    await createBackend(flags.backend, backendOptions(flags), {
      env: context.env,
      cwd: context.cwd,
      stateDirectory: join(stateDirectory, "agent"),
      temporary: true,
      workspace: { ...workspace, molecule: context.self },
    }),
  );

  const leave = new AbortController();
  const connected = Promise.withResolvers<void>();
  const log = flags.verbose ? eventLogger(context, "table") : undefined;
  let trouble: Trouble | undefined;
  let settle = () => {};
  const bridge = runBridge({
    ...workspace,
    backend,
    stateDirectory,
    signal: leave.signal,
    forceSignal: leave.signal,
    onEvent(event) {
      log?.(event);
      if (event.event === "stream") connected.resolve();
      if (event.event === "failed") trouble = event;
      if (event.event === "failed" || event.event === "delivered" || event.event === "skipped") {
        settle();
      }
    },
  });
  undo.defer(() => (leave.abort(), bridge.catch(() => {})));

  const ask: Ask = async (text) => {
    const answered = Promise.withResolvers<void>();
    [settle, trouble] = [answered.resolve, undefined];
    platform.storeMessage(workspaceId, text);
    await answered.promise;
    if (trouble) throw errorOf(trouble);
    return platform.notifies(workspaceId).at(-1)!.text;
  };
  const talk = async () => {
    await connected.promise;
    printer.note(
      `A simulated platform is at ${platform.url}, bridged to the ${flags.backend} backend.`,
    );
    if (flags.backend === "mock") {
      printer.note("For a real agent: deno task demo --backend claude-code");
    }
    const isChat = context.stdin.isTerminal() && context.stdout.isTerminal;
    await (isChat && printer.format === "table" ? chat(ask, printer) : greet(ask, printer));
  };
  await abortable(Promise.race([talk(), bridge]), stop).catch((error) => {
    if (!stop.aborted) throw error;
    printer.note("");
  });
}

function errorOf({ code, error, hint, stderr }: Trouble): MolkitError {
  return new MolkitError(code, stderr ? `${error}: ${stderr}` : error, { hint });
}

async function greet(ask: Ask, printer: Printer): Promise<void> {
  const reply = await ask(GREETING);
  const shown = () => `you> ${GREETING}\nagent> ${printer.words(reply)}`;
  await printer.print({ message: GREETING, reply }, shown);
}

async function chat(ask: Ask, printer: Printer): Promise<void> {
  const { stdin, stdout } = printer.context;
  stdout.write("Type a message. Ctrl-D leaves.\n\nyou> ");
  for await (const line of readLines(stdin.readable, 2 ** 20, "The message")) {
    const start = performance.now();
    if (line.trim()) {
      const shown = await ask(line).then(
        (reply) => `agent> ${reply.trimEnd()}  (${formatDuration(performance.now() - start)})`,
        ({ message, hint }: MolkitError) => `The turn failed. ${message}${hint ? `\n${hint}` : ""}`,
      );
      stdout.write(`${terminalSafe(shown)}\n`);
    }
    stdout.write("you> ");
  }
  stdout.write("\n");
}
