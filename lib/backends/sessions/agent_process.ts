import type { Environment } from "../../system/environment.ts";
import { MolkitError } from "../../system/errors.ts";
import { Child, shellProgram } from "../../system/process.ts";
import { excerpt } from "../../system/text.ts";
import { abortable, deadline } from "../../system/time.ts";

/** A frame can carry a tool's whole result, such as a PDF in base64. */
export const MAX_FRAME_LENGTH = 64 * 2 ** 20;
/** How long an interrupted agent has to stop before it is killed. */
const INTERRUPT_MS = 3000;
/** What `sh` and `cmd.exe` exit with when they cannot run a command. */
const NOT_FOUND = Deno.build.os === "windows" ? [9009] : [126, 127];

export interface AgentCommand {
  /** What errors call the agent, as the subject of a sentence. */
  name: string;
  /** The operator's words and our flags, for the system shell. Never a sender's text. */
  commandLine: string;
  cwd: string;
  env: Environment;
  /** The hint for when the program is missing. */
  install: string;
}

/** A long-lived agent process, and the ways in which it ends. */
export class AgentProcess implements AsyncDisposable {
  readonly child: Child;
  readonly #command: AgentCommand;
  readonly #ended = new AbortController();

  constructor(command: AgentCommand) {
    this.#command = command;
    // Otherwise cmd.exe would prefer a program that the agent wrote into its directory.
    const env = { ...command.env, NoDefaultCurrentDirectoryInExePath: "1" };
    this.child = new Child({ ...shellProgram(command.commandLine), cwd: command.cwd, env });
    this.child.exited.then((status) => this.#ended.abort(this.#exitError(status)));
  }

  get alive(): boolean {
    return !this.#ended.signal.aborted;
  }

  /** Waits for the agent's answer, and rejects with the reason if the agent ends first. */
  expect<T>(answer: Promise<T>, signal?: AbortSignal): Promise<T> {
    return abortable(abortable(answer, this.#ended.signal), signal);
  }

  /** Ends the agent and its descendants now. Whoever waits for it gets `reason`. */
  async kill(reason?: unknown): Promise<void> {
    this.#ended.abort(reason);
    await this.child.kill();
  }

  /** After an interrupt: waits for the turn to stop, and kills an agent that goes on. */
  async awaitStop(stopped: Promise<unknown>): Promise<void> {
    using limit = deadline(INTERRUPT_MS, () => new Error());
    await this.expect(stopped.catch(() => {}), limit.signal).catch(() => this.kill());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.child[Symbol.asyncDispose]();
  }

  #exitError({ code, signal }: Deno.CommandStatus): MolkitError {
    const { name, install } = this.#command;
    const { stderr } = this.child;
    const said = stderr ? `: ${excerpt(stderr.slice(-300), 300)}` : "";
    if (NOT_FOUND.includes(code) || /is not recognized as an internal/.test(stderr)) {
      return new MolkitError("missing_program", `${name} cannot be started${said}`, {
        hint: install,
      });
    }
    const how = signal ? `was ended by ${signal}` : `exited with status ${code}`;
    return new MolkitError("agent_exited", `${name} ${how}${said}`, { details: { stderr } });
  }
}
