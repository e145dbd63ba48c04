import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Attachment, Backend } from "../agent/backend.ts";
import { ActivityPages } from "../platform/activity_pages.ts";
import { isUuid } from "../platform/connection.ts";
import { safeName } from "../platform/file_names.ts";
import { at, stringAt } from "../platform/messages.ts";
import { isTransient, PlatformError } from "../platform/platform_error.ts";
import type { WorkspaceClient } from "../platform/workspace_client.ts";
import { hasCode, messageOf, MolkitError } from "../system/errors.ts";
import { deadline } from "../system/time.ts";
import {
  distinctNames,
  isPlainFile,
  KEPT_MS,
  makeRealFolder,
  pathsIn,
  removeOld,
  writeWhole,
} from "./attachment_files.ts";
import { UPLOAD_PATH, Uploads } from "./attachment_uploads.ts";
import type { FilePart } from "./inbound.ts";

/** For an agent that has a directory, and names no other place. */
const FOLDER_IN_DIRECTORY = "molecule-attachments";
const MESSAGE_FOLDER = /^message-[\da-f]{16}$/;
/** The platform's own limit is 10. */
const MAX_FILES = 100;
const DOWNLOAD_MS = 600_000;
/** How a message that release 6f7e16d journalled names a pushed file, by its folder and name. */
const EARLIER_UPLOAD = /^molkit-upload:([\da-f-]{36})\/(.+)$/;

export interface AttachmentOptions {
  client: WorkspaceClient;
  backend: Pick<Backend, "directory" | "attachmentDirectory">;
  /** The agent's state directory. */
  agentDirectory: string;
}

/** `missing` has a line, for the agent, on each file that can never be had. */
export interface SavedFiles {
  attachments: Attachment[];
  missing: string[];
}

/** The message that files came with. */
interface Owner {
  conversation: string;
  messageId: string;
}

function folderName(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

/** The id of the upload that a URI names, whether the platform has the file or we do. */
function uploadIdIn(uri = ""): string | undefined {
  const id = /^platform-pending:[^/]+\/(.+)$/.exec(uri)?.[1] ?? UPLOAD_PATH.exec(uri)?.[1];
  return id && isUuid(id) ? id.toLowerCase() : undefined;
}

function unavailable(reason: string, cause?: unknown): MolkitError {
  return new MolkitError("no_attachment", reason, { cause });
}

/** Why a file can never be had, or undefined if the fault may pass. */
function lastingReason(error: unknown): string | undefined {
  if (hasCode(error, "no_attachment", "too_large")) return messageOf(error);
  const isRefusal = error instanceof PlatformError && [400, 404, 410].includes(error.status);
  return isRefusal && !isTransient(error) ? "The platform no longer has it" : undefined;
}

/** Saves each message's files in a folder of its own, in its conversation's place. */
export class Attachments {
  readonly uploads: Uploads;
  readonly #options: AttachmentOptions;
  /** The conversations' places that this run has used, wherever the backend has put them. */
  readonly #used = new Set<string>();

  constructor(options: AttachmentOptions) {
    this.#options = options;
    this.uploads = new Uploads(join(options.agentDirectory, "uploads"));
  }

  /** A passing fault throws. What was saved by then stays, and is not fetched again. */
  async save(
    files: FilePart[],
    signal: AbortSignal,
    { conversation, messageId }: Owner,
  ): Promise<SavedFiles> {
    if (files.length > MAX_FILES) {
      throw new MolkitError("too_large", `A message may have ${MAX_FILES} attachments at most`);
    }
    const place = makeRealFolder(this.#placeOf(conversation));
    this.#used.add(place);
    const folder = makeRealFolder(join(place, `message-${folderName(messageId)}`));
    // A retry starts the time for which they are kept anew.
    await Deno.utime(folder, new Date(), new Date());
    if (conversation !== "user") await this.#reserveUsersUploads(files, conversation, signal);
    const saved: SavedFiles = { attachments: [], missing: [] };
    try {
      for (const [index, name] of distinctNames(files.map(({ name }) => name)).entries()) {
        const file = files[index]!;
        try {
          const path = await this.#saveOne(file, conversation, folder, name, signal);
          saved.attachments.push({ path, mimeType: file.mimeType });
        } catch (error) {
          const reason = lastingReason(error);
          if (!reason) throw error;
          saved.missing.push(
            `[The attachment ${safeName(file.name)} is not available. ${reason}.]`,
          );
        }
      }
      return saved;
    } finally {
      if (!(await pathsIn(folder)).length) await Deno.remove(folder);
    }
  }

  /** Deletes the files of old messages. A conversation's own folder stays: a sandbox may have it mounted. */
  async prune(): Promise<void> {
    const { backend: { directory }, agentDirectory } = this.#options;
    const places = new Set([
      ...this.#used,
      ...await pathsIn(join(agentDirectory, "attachments")),
      ...directory ? [join(directory, FOLDER_IN_DIRECTORY)] : [],
    ]);
    for (const place of places) await removeOld(await pathsIn(place, MESSAGE_FOLDER));
    await this.uploads.prune();
  }

  /** What the agent has sent the user is the user's, though no message has named it. */
  async #reserveUsersUploads(
    files: FilePart[],
    conversation: string,
    signal: AbortSignal,
  ): Promise<void> {
    const unowned = new Set(
      files.flatMap(({ uri }) => uploadIdIn(uri) ?? []).filter((id) => !this.uploads.isClaimed(id)),
    );
    if (!unowned.size) return;
    const { connection, id: workspaceId } = this.#options.client.forConversation(conversation);
    const pages = new ActivityPages(connection, workspaceId, signal);
    for await (const rows of pages.backwards(connection.serverTime() - KEPT_MS)) {
      for (const { method, request_body, response_body } of rows) {
        const parts = method === "notify" && at(response_body, "parts");
        for (const part of Array.isArray(parts) ? parts : []) {
          const id = uploadIdIn(stringAt(part, "file", "uri"));
          if (id && unowned.has(id)) await this.uploads.claim(id, "user");
        }
        // No notify can have named a file before it was uploaded.
        if (method === "chat_upload_receive") {
          unowned.delete(uploadIdIn(stringAt(request_body, "uri"))!);
        }
        if (!unowned.size) return;
      }
    }
  }

  #placeOf(conversation: string): string {
    const { backend, agentDirectory } = this.#options;
    if (backend.attachmentDirectory) return backend.attachmentDirectory(conversation);
    return backend.directory
      ? join(backend.directory, FOLDER_IN_DIRECTORY)
      : join(agentDirectory, "attachments", folderName(conversation));
  }

  async #saveOne(
    file: FilePart,
    conversation: string,
    folder: string,
    name: string,
    signal: AbortSignal,
  ): Promise<string> {
    if (await isPlainFile(join(folder, name))) return join(folder, name);
    const late = () => new MolkitError("timeout", "An attachment took too long to download");
    using limit = deadline(DOWNLOAD_MS, late, signal);
    return await writeWhole(folder, name, await this.#contentOf(file, conversation, limit.signal));
  }

  /** Only our own workspace's uploads are read: any other URI is the sender's to choose. */
  async #contentOf(
    { problem, text, base64, uri = "" }: FilePart,
    conversation: string,
    signal: AbortSignal,
  ): Promise<ReadableStream<Uint8Array>> {
    if (problem) throw unavailable(problem);
    if (text !== undefined || base64) return new Blob([text ?? decode(base64!)]).stream();
    const pushed = await this.uploads.find(uri) ?? await this.#earlierUpload(uri);
    const id = pushed?.id ?? (UPLOAD_PATH.test(uri) ? undefined : uploadIdIn(uri));
    if (!id) throw unavailable("It was not uploaded to this workspace");
    if (!await this.uploads.claim(id, conversation)) {
      throw unavailable("It belongs to another conversation");
    }
    if (pushed) return (await Deno.open(pushed.path)).readable;
    return await this.#options.client.forConversation(conversation).download(id, signal);
  }

  async #earlierUpload(uri: string): Promise<{ id: string; path: string } | undefined> {
    const [, id, name] = EARLIER_UPLOAD.exec(uri) ?? [];
    if (!id) return undefined;
    const { backend, agentDirectory } = this.#options;
    const path = join(
      backend.directory ?? agentDirectory,
      FOLDER_IN_DIRECTORY,
      id,
      safeName(name!),
    );
    return await isPlainFile(path) ? { id, path } : undefined;
  }
}

export function openAttachments(
  client: WorkspaceClient,
  backend: AttachmentOptions["backend"],
  agentDirectory: string,
): Attachments {
  return new Attachments({ client, backend, agentDirectory });
}

function decode(base64: string): Uint8Array<ArrayBuffer> {
  try {
    return Uint8Array.fromBase64(base64);
  } catch (cause) {
    throw unavailable("Its content is not valid base64", cause);
  }
}
