/** A backend over an agent that keeps one warm process per conversation. */

import { hasCode, MolkitError } from "../../system/errors.ts";
import { deadline, formatDuration } from "../../system/time.ts";
import { accessOption } from "../access.ts";
import type { Backend, Reply, ReplyOptions, Turn } from "../backend.ts";
import { countOption, durationOption, textOption } from "../options.ts";
import { turnDeadline, TurnScope } from "../turn_scope.ts";
import type { AgentSession, OpenSession } from "./session.ts";
import { SessionIds } from "./session_ids.ts";
import { type SeatKey, SessionPool } from "./session_pool.ts";

/** Generous, since `npx` may download the agent first. */
const START_MS = 120_000;
const SPARE = Symbol("for the next new conversation");

/** The options that these backends share. */
export const SESSION_OPTIONS = {
  access: accessOption,
  dir: textOption,
  timeout: durationOption("5m"),
  max_sessions: countOption(8, 256),
  idle: durationOption("15m"),
};

export interface SessionAgent {
  /** What errors call it, as the subject of a sentence. */
  name: string;
  directory: string;
  /** Where to note which session holds which conversation. */
  idsDirectory: string;
  settings: { timeout: number; max_sessions: number; idle: number };
  open: OpenSession;
}

export function sessionBackend(agent: SessionAgent): Backend {
  const { name, directory, settings } = agent;
  const ids = new SessionIds(agent.idsDirectory);
  const pool = new SessionPool(settings.max_sessions, settings.idle);
  const turns = new TurnScope(name);

  async function start(id: string | undefined, signal: AbortSignal): Promise<AgentSession> {
    await pool.makeRoom();
    const late = () =>
      new MolkitError("timeout", `${name} did not start in ${formatDuration(START_MS)}`);
    using limit = deadline(START_MS, late, signal);
    limit.signal.throwIfAborted();
    return await agent.open(id, limit.signal);
  }

  /** The id is stored before any turn, so that no crash can leave a turn in an unknown session. */
  async function sessionFor(key: SeatKey, signal: AbortSignal): Promise<AgentSession> {
    const warm = pool.take(key);
    if (warm) return warm;
    if (typeof key === "symbol") return await start(undefined, signal);
    const known = ids.get(key);
    const session = (known === undefined && pool.take(SPARE)) || await start(known, signal);
    try {
      if (session.id !== undefined && session.id !== known) await ids.set(key, session.id);
      return session;
    } catch (error) {
      pool.close(session);
      throw error;
    }
  }

  async function warmUp(key: SeatKey, signal: AbortSignal): Promise<void> {
    using _seat = await pool.seat(key, signal);
    pool.put(key, await sessionFor(key, signal));
  }

  async function reply(turn: Turn, { signal, onText }: ReplyOptions): Promise<Reply> {
    using _seat = await pool.seat(turn.conversation, signal);
    const session = await sessionFor(turn.conversation, signal);
    try {
      signal.throwIfAborted();
      // Only now: waiting for a free seat is not the agent's time.
      using limit = turnDeadline(name, settings.timeout, signal);
      const [text] = await Promise.all([
        session.ask(turn, { signal: limit.signal, onText }),
        ids.touch(turn.conversation),
      ]);
      const diagnostics = session.notices.splice(0).join("\n");
      return diagnostics ? { text, diagnostics } : { text };
    } catch (error) {
      // Resumed, it could tell what it should never have seen.
      if (hasCode(error, "agent_unrestrained")) await ids.forget(turn.conversation);
      throw error;
    } finally {
      pool.put(turn.conversation, session);
    }
  }

  return {
    directory,
    // The first message comes most likely from whoever spoke last, or else from someone new.
    prepare: (signal) =>
      turns.run(signal, async (signal) => {
        const latest = ids.latest();
        const [spare] = await Promise.allSettled([
          warmUp(SPARE, signal),
          // What fails for one conversation alone is reported at its turn.
          latest !== undefined && warmUp(latest, signal),
        ]);
        if (spare.status === "rejected") throw spare.reason;
      }),
    reply: (turn, { signal, onText }) =>
      turns.run(signal, (signal) => reply(turn, { signal, onText })),
    async [Symbol.asyncDispose]() {
      await turns[Symbol.asyncDispose]();
      await pool[Symbol.asyncDispose]();
    },
  };
}
