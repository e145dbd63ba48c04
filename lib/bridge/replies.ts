/** The routes by which an outcome reaches a peer or a chat. */

import { unlessMissing } from "../platform/directory.ts";
import { messageRequest, type ReplyMarker, replyMetadata } from "../platform/messages.ts";
import { isProxyTimeout, isTransient } from "../platform/platform_error.ts";
import { postMessage } from "../platform/post_message.ts";
import type { WorkspaceClient } from "../platform/workspace_client.ts";
import { hasCode, MolkitError } from "../system/errors.ts";
import { retry } from "../system/retry.ts";
import { deadline, formatDuration, linkedAbort } from "../system/time.ts";
import type { Facts } from "./inbound.ts";
import { type Entry, factsOf, type Journal, withFacts } from "./journal.ts";
import { notifyDigest } from "./notify_once.ts";
import { kindOfPeer } from "./peer_kinds.ts";
import { OUTAGE_BACKOFF } from "./retry.ts";

/** A reply to a push-mode peer lasts as long as that peer's turn, which may take 30 minutes. */
const PUSHED_TIMEOUT_MS = 31 * 60_000;
/** A long reply gets the time that it needs on a slow line. */
const SLOWEST_BYTES_PER_MS = 50;
/** The default reason for an abort is a new exception, which would cost every reply a stack trace. */
const ENDED = new MolkitError("cancelled", "The reply has ended");

/** An answer, or the notice that there is none. */
export interface Outcome {
  text: string;
  failed: boolean;
  /** With `failed`: someone stopped or cancelled the message. */
  cancelled?: boolean;
}

export function markerOf(entry: Entry, { failed, cancelled }: Outcome): ReplyMarker {
  const { answerOf } = factsOf(entry);
  return {
    to: answerOf?.replyTo ?? entry.messageId ?? entry.id,
    ...failed && { failed },
    ...cancelled && { stopped: true },
    ...answerOf && { followUp: true },
  };
}

/** Sends a peer an outcome as a marked message. A polling peer stores it at once, within `replyMs`. */
export async function replyToPeer(
  client: WorkspaceClient,
  peer: string,
  entry: Entry,
  outcome: Outcome,
  { replyMs, signal }: { replyMs: number; signal: AbortSignal },
): Promise<void> {
  // The id is the same on every try, so that the platform stores one copy.
  const messageId = outcome.failed ? `${entry.id}-failed-${entry.updatedAt}` : `${entry.id}-reply`;
  const metadata = replyMetadata(markerOf(entry, outcome), factsOf(entry).delegationId);
  const body = messageRequest(outcome.text, messageId, metadata);
  using sending = linkedAbort(signal);
  const allowedMs = replyMs + outcome.text.length / SLOWEST_BYTES_PER_MS;
  // Only a reply that is slow costs a look at how the peer takes it.
  const overdue = setTimeout(async () => {
    if (await isPushedTo(client, peer, sending.signal).catch(() => true)) return;
    const message = `The reply was not taken in ${formatDuration(allowedMs)}`;
    sending.abort(new MolkitError("connection_lost", message));
  }, allowedMs);
  try {
    const options = { body, signal: sending.signal, timeoutMs: PUSHED_TIMEOUT_MS, mayRepeat: true };
    await postMessage(client.connection, { sourceId: client.id, targetId: peer }, options);
  } catch (cause) {
    // A polling peer stores a repeat once, but one that is pushed to would run its turn again.
    const isDoubtful = hasCode(cause, "timeout") || isProxyTimeout(cause);
    if (!isDoubtful || !(await kindOfPeer(client, peer, signal)).isPushedTo) throw cause;
    throw new MolkitError("unconfirmed", "The peer may have the reply, but never said so", {
      cause,
    });
  } finally {
    clearTimeout(overdue);
    sending.abort(ENDED);
  }
}

/** Looks until it gets through. The first looks are brief, as other connections may be silent too. */
function isPushedTo(client: WorkspaceClient, peer: string, signal: AbortSignal): Promise<boolean> {
  return retry(async (failures) => {
    const late = () => new MolkitError("timeout", "The peer could not be looked up in time");
    using limit = deadline(1000 * (failures + 1), late, signal);
    return (await kindOfPeer(client, peer, limit.signal)).isPushedTo;
  }, { ...OUTAGE_BACKOFF, signal, shouldRetry: isTransient });
}

/** Whether a message to the channel reaches this chat and no other. */
export async function reachesOnly(
  client: WorkspaceClient,
  { channelId, chatId }: { channelId: string; chatId: string },
  signal: AbortSignal,
): Promise<boolean> {
  const channel = (await unlessMissing(client.channels(signal)))?.find(({ id }) =>
    id === channelId
  );
  return Boolean(channel?.enabled && channel.chatIds.length === 1 && channel.chatIds[0] === chatId);
}

/** Nothing shows whether a chat got a message, so one that it may have got is not sent again. */
export async function replyToChat(
  client: WorkspaceClient,
  { channelId, entry, records }: {
    channelId: string;
    entry: Entry;
    records: Pick<Journal, "update">;
  },
  text: string,
  signal: AbortSignal,
): Promise<void> {
  const digest = notifyDigest(text);
  const note = (chatReply: Facts["chatReply"]) =>
    records.update(entry, { content: withFacts(entry, { chatReply }) });
  const unconfirmed = (cause?: unknown) =>
    new MolkitError("unconfirmed", "The chat may have the reply, but the platform never said so", {
      cause,
    });
  // The note outlasts the try, since a crash can come before its outcome is recorded.
  const earlier = factsOf(entry).chatReply;
  if (earlier?.digest === digest) {
    if (earlier.isConfirmed) return;
    throw unconfirmed();
  }
  note({ digest, isConfirmed: false });
  try {
    await client.sendToChannel(channelId, text, signal);
  } catch (cause) {
    if (signal.aborted) throw cause;
    if (hasCode(cause, "timeout", "connection_lost") || isProxyTimeout(cause)) {
      throw unconfirmed(cause);
    }
    note(undefined);
    throw cause;
  }
  note({ digest, isConfirmed: true });
}
