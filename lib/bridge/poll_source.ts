import { type Cursor, writeCursor } from "./cursor.ts";
import { ringOnEvents } from "./doorbell.ts";
import { inboundOfRow, wasAnsweredByPush } from "./inbound.ts";
import { Inbox } from "./inbox.ts";
import type { Source, SourceContext } from "./source.ts";

/** Takes messages from the activity log, woken by the event stream. */
export async function pollSource(context: SourceContext): Promise<Source> {
  const { client, paths, journal, timing } = context;
  const save = async (cursor: Cursor) => {
    journal.sync();
    await writeCursor(paths.cursor, client.id, cursor);
    journal.prune(cursor.floor);
  };
  const cursor = context.cursor ??
    { floor: client.connection.serverTime() - context.sinceSecs * 1000 };
  // Saved before any row comes, or a restart would look back from a later time and miss some.
  if (!context.cursor) await save(cursor);
  const inbox = new Inbox({
    ...context,
    cursor,
    save,
    accept(rows, backlog) {
      const fresh = rows.filter((row) => !journal.has(row.id) && !wasAnsweredByPush(row));
      if (fresh.length) context.admit(fresh.map((row) => inboundOfRow(row, client.id)), backlog);
    },
  });
  return {
    registration: { agent_card: context.card, delivery_mode: "poll" },
    isDeaf: () => inbox.isDeaf,
    async run(heartbeat) {
      const doorbell = ringOnEvents({ ...context, inbox, heartbeat, echoMs: timing.echoMs });
      await inbox.run().catch(context.fail);
      await doorbell;
    },
    async [Symbol.asyncDispose]() {},
  };
}
