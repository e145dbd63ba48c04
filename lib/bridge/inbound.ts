import { createHash } from "node:crypto";
import { wantsLink } from "../platform/answer_link.ts";
import {
  type ActivityRow,
  at,
  messageIdOf,
  partsOf,
  type ReplyMarker,
  replyMarkerOf,
  stringAt,
  textOfParts,
} from "../platform/messages.ts";
import { isRequestNotice } from "../platform/requests.ts";
import type { MessageRef } from "./events.ts";

/** A part that becomes a file for the agent. It has a `uri`, `base64`, `text` or `problem`. */
export interface FilePart {
  name: string;
  mimeType?: string;
  uri?: string;
  base64?: string;
  text?: string;
  /** Why there can be no file. */
  problem?: string;
}

/** The part of a message that may be large. */
export interface Body {
  text: string;
  files: FilePart[];
}

/** What the bridge needs to know of a message without loading its body. */
export interface Facts {
  taskId?: string;
  delegationId?: string;
  /** Its sender is waiting, and wants the answer logged under the message's id. */
  wantsLink?: boolean;
  contextId?: string;
  /** A command that has no turn. */
  command?: "stop" | "new";
  /** Its outcome goes only to a caller that is waiting for it, and shows in no chat. */
  quiet?: boolean;
  /** The text that was last sent to its chat, noted before the try. */
  chatReply?: { digest: string; isConfirmed: boolean };
  /** Why it is held, if a new message from its sender must not release it. */
  hold?: "older" | "asking" | "rounds";
  /** Set when it is a peer's answer to a task of this conversation. */
  answerOf?: {
    taskId: string;
    peerId: string;
    replyTo: string;
    rounds: number;
    isFollowUp?: boolean;
  };
}

export type Content = Body & Facts;

/** A message for the agent, as the journal stores it. */
export interface Inbound extends MessageRef {
  messageId?: string;
  /** Unix ms on the platform's clock. */
  createdAt: number;
  content: Content;
  /** Why it gets no turn. */
  skip?: string;
  /** Set when it says that it answers a message or a task of ours. */
  answers?: ReplyMarker;
  /** Set for a pushed message: tells a repeat from another message under the same id. */
  digest?: string;
}

/** The workspace to answer by `/a2a`. All other senders are answered by notify. */
export function peerOf(sender: string): string | undefined {
  return sender.startsWith("peer:") ? sender.slice(5) : undefined;
}

/** The inbox also holds our own replies, upload notices and delegation results. */
export function isMessage({ method }: Pick<ActivityRow, "method">): boolean {
  return method === "message/send" || method === "tasks/cancel";
}

export function digestOf({ text, files }: Content): string {
  return createHash("sha256").update(JSON.stringify([text, files.map(({ name }) => name)]))
    .digest("base64url");
}

export function wasAnsweredByPush(row: ActivityRow): boolean {
  return Boolean(at(row.response_body, "result") ?? at(row.response_body, "error", "code"));
}

/** The canvas's Stop button says the same as the command. */
function stopRequest(): Pick<Inbound, "content"> {
  return { content: { text: "/stop", files: [] } };
}

export function inboundOfRow(row: ActivityRow, selfId: string): Inbound {
  return {
    id: row.id,
    createdAt: Date.parse(row.created_at),
    ...senderOf(row, selfId),
    ...row.method === "tasks/cancel" ? stopRequest() : readRequest(row.request_body),
  };
}

/** Never throws: one message that could not be read would block every later one. */
export function readRequest(
  body: unknown,
): Pick<Inbound, "messageId" | "content" | "skip" | "answers"> {
  if (at(body, "method") === "tasks/cancel") return stopRequest();
  const message = at(body, "params", "message");
  const parts = partsOf(body);
  const content = {
    text: textOfParts(parts),
    files: parts.flatMap(fileOf),
    taskId: stringAt(message, "task_id") ?? stringAt(message, "taskId"),
    delegationId: stringAt(message, "metadata", "delegation_id"),
    wantsLink: wantsLink(body) || undefined,
    contextId: stringAt(message, "contextId")?.slice(0, 200),
  };
  const isEmpty = !content.text.trim() && !content.files.length;
  const marker = replyMarkerOf(body);
  const skip = marker ? "it is a reply" : isEmpty ? "it is empty" : undefined;
  const messageId = messageIdOf(body);
  // A delegation has its own id in both places. Another client's answer to one has it in one.
  const { delegationId: to } = content;
  const answers = marker ?? (to && to !== messageId ? { to } : undefined);
  return { messageId, content, skip, answers };
}

function senderOf(row: ActivityRow, selfId: string): Pick<Inbound, "sender" | "from"> {
  // The platform sets source_id. Metadata is the sender's own word, so it counts only without one.
  if (row.source_id && row.source_id !== selfId) {
    return { sender: `peer:${row.source_id}`, from: row.peer_name || row.source_id };
  }
  const params = at(row.request_body, "params");
  const sourceType = stringAt(params, "metadata", "source_type") ??
    stringAt(params, "message", "metadata", "source_type");
  const isNotice = !at(params, "metadata") && isRequestNotice(messageIdOf(row.request_body));
  if (isNotice || sourceType?.startsWith("self-")) {
    return { sender: "platform", from: "the platform" };
  }
  if (row.source_id) return { sender: "self", from: "this workspace" };
  return channelSenderOf(row.request_body) ?? { sender: "user", from: "the user" };
}

/** The chat that a request's metadata names. It is never the user's or a peer's conversation. */
export function channelSenderOf(body: unknown): Pick<Inbound, "sender" | "from"> | undefined {
  const field = (name: string) => {
    const value = at(body, "params", "metadata", name);
    return typeof value === "number" ? String(value) : stringAt(value);
  };
  const source = field("source");
  if (!source || source === "canvas_user") return undefined;
  const issue = field("issue_number") && `${field("repository")}#${field("issue_number")}`;
  // A message that names no chat shares a conversation with nobody.
  const chat = field("chat_id") ?? issue ?? `message-${messageIdOf(body) ?? crypto.randomUUID()}`;
  const key = [field("channel_id") ?? source, chat].map(keyPart).join(":");
  const person = field("username") ?? field("sender") ?? field("user_id");
  return { sender: `channel:${key}`, from: person ? `${person} on ${source}` : source };
}

/** The ids in a channel conversation's name. */
export function chatOf(sender: string): { channelId: string; chatId: string } | undefined {
  const [, channel, chat] = /^channel:([^:]+):([^:]+)$/.exec(sender) ?? [];
  if (!channel || !chat) return undefined;
  return { channelId: decodeURIComponent(channel), chatId: decodeURIComponent(chat) };
}

function keyPart(id: string): string {
  return id.length > 200
    ? createHash("sha256").update(id).digest("hex")
    : encodeURIComponent(id.toWellFormed());
}

/** Reads the file and data parts of A2A 0.3, which nests `file`, and of 1.0, which does not. */
function fileOf(part: unknown): FilePart[] {
  const data = at(part, "data");
  if (data !== undefined && data !== null) return [dataFile(data)];
  const uri = stringAt(part, "file", "uri") ?? stringAt(part, "url");
  const base64 = stringAt(part, "file", "bytes") ?? stringAt(part, "raw");
  if (!uri && !base64) return [];
  return [{
    name: stringAt(part, "file", "name") ?? stringAt(part, "filename") ?? "file",
    mimeType: stringAt(part, "file", "mimeType") ?? stringAt(part, "mediaType"),
    uri,
    base64,
  }];
}

function dataFile(data: unknown): FilePart {
  const name = "data.json";
  try {
    return { name, mimeType: "application/json", text: JSON.stringify(data) };
  } catch {
    return { name, problem: "It is nested too deeply" };
  }
}
