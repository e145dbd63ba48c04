import { MolkitError, usageError } from "../../../lib/system/errors.ts";
import { excerpt } from "../../../lib/system/text.ts";
import { readStdin } from "../prompt.ts";
import type { Session } from "../session.ts";

/** The platform's limit on a request. */
const MAX_BYTES = 2 ** 24;

interface Flags {
  wait?: boolean;
  /** In milliseconds. */
  timeout?: number;
}

async function textFrom(session: Session, argument: string): Promise<string> {
  if (argument !== "-") return argument;
  const { context } = session;
  if (context.stdin.isTerminal()) session.note("Type the text, and end it with Ctrl-D");
  return (await readStdin(context, MAX_BYTES, "The text on stdin")).replace(/\r?\n$/, "");
}

export async function send(
  session: Session,
  idOrName: string,
  message: string,
  { wait, timeout: timeoutMs }: Flags,
): Promise<void> {
  const text = await textFrom(session, message);
  const answer = await session.waiting(
    `Waiting for ${idOrName}`,
    session.client().send(idOrName, text, { wait, timeoutMs }),
  );
  // A script reads stdout as the answer, so word of the queue stays off it.
  if (answer.status === "queued" && session.format === "table") {
    return session.note(`Message ${answer.message_id} is queued. It has not been answered yet.`);
  }
  await session.print(answer, () => session.words(answer.text ?? ""));
}

export async function delegate(
  session: Session,
  source: string,
  target: string,
  task: string,
  { wait, timeout: timeoutMs }: Flags,
): Promise<void> {
  if (timeoutMs !== undefined && !wait) throw usageError("--timeout needs --wait");
  const text = await textFrom(session, task);
  const { client, workspace } = await session.clientFor(source);
  const started = await session.waiting("Delegating", client.delegate(workspace, target, text));
  const id = started.delegation_id;
  if (!wait) {
    const line = `Delegation queued: ${id} (status: ${started.status})`;
    return await session.print(started, () => session.words(line));
  }
  const ended = await session.waiting(
    `Waiting for ${target}`,
    client.waitForDelegation(workspace, id, { timeoutMs }),
  );
  const { result, error } = ended;
  await session.print(ended, () => result === undefined ? "" : session.words(result));
  if (error !== undefined) {
    throw new MolkitError("agent_failed", `Delegation ${id} failed: ${excerpt(error, 500)}`);
  }
}
