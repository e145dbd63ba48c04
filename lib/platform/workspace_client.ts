import { Connection, type ConnectionOptions, type RequestOptions, route } from "./connection.ts";
import { storable } from "./messages.ts";

export interface Registration {
  agent_card: Record<string, unknown>;
  delivery_mode: "poll" | "push";
  url?: string;
}

export interface HeartbeatReport {
  uptime_seconds: number;
  active_tasks: number;
  current_task: string;
  error_rate: number;
  /** Anyone can read this, without a token. */
  sample_error: string;
  /** Healthy is the empty string. */
  runtime_state: "" | "wedged";
}

/** A file staged on the platform. */
export interface Upload {
  uri: string;
  name: string;
  mimeType: string;
  size: number;
}

/** What a workspace does for itself with its own token. */
export class WorkspaceClient {
  readonly id: string;
  readonly connection: Connection;
  readonly #path: string;

  constructor(options: ConnectionOptions & { workspaceId: string }) {
    this.id = options.workspaceId.toLowerCase();
    this.connection = new Connection({ ...options, workspaceId: this.id });
    this.#path = route`/workspaces/${this.id}`;
  }

  inspect(signal?: AbortSignal): Promise<{ id: string; name: string; status: string }> {
    return this.connection.request("GET", this.#path, { signal, urgent: true });
  }

  /** Creates the workspace if its id is unknown, so inspect first. */
  register(
    registration: Registration,
    signal?: AbortSignal,
  ): Promise<{ platform_inbound_secret?: string; auth_token?: string }> {
    const body = { id: this.id, ...registration };
    return this.connection.request("POST", "/registry/register", { body, signal });
  }

  /** Succeeds even for a deleted workspace. */
  heartbeat(
    report: HeartbeatReport,
    signal?: AbortSignal,
  ): Promise<{ platform_inbound_secret?: string }> {
    const body = { workspace_id: this.id, ...report };
    return this.connection.request("POST", "/registry/heartbeat", { body, signal, urgent: true });
  }

  /** Adds a row of our own to the activity log. */
  async report(type: string, summary: string, signal?: AbortSignal): Promise<void> {
    const body = { activity_type: type, summary };
    await this.connection.request("POST", `${this.#path}/activity`, { body, signal });
  }

  /** Shows the user a message. There is no idempotency key, so a repeat shows twice. */
  async notify(
    message: string,
    { attachments, ...options }: RequestOptions & { attachments?: Upload[] } = {},
  ): Promise<void> {
    const body = { message: storable(message), attachments };
    await this.connection.request("POST", `${this.#path}/notify`, { ...options, body });
  }

  /** Stages files to pass to {@linkcode notify}. */
  async upload(files: File[], signal?: AbortSignal): Promise<Upload[]> {
    const body = new FormData();
    for (const file of files) body.append("files", file);
    const path = `${this.#path}/chat/uploads`;
    const options = { body, signal, timeoutMs: 600_000 };
    return (await this.connection.request<{ files: Upload[] }>("POST", path, options)).files;
  }

  download(fileId: string, signal?: AbortSignal): Promise<ReadableStream<Uint8Array>> {
    return this.connection.stream(this.#path + route`/pending-uploads/${fileId}/content`, {
      signal,
    });
  }
}
