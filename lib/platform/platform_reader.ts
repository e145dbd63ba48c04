import { hasCode, MolkitError } from "../system/errors.ts";
import { retry } from "../system/retry.ts";
import type { CallOptions } from "../system/time.ts";
import { Connection, type ConnectionOptions, QUICK_RETRY, READ_TRIES } from "./connection.ts";
import { Directory, filled, toAgent, toPeer } from "./directory.ts";
import { stringAt } from "./messages.ts";
import { agentsOf, auditPlatform, auditWorkspaces, modelsOf } from "./survey.ts";
import { listTokens } from "./tokens.ts";
import type {
  Agent,
  Health,
  Peer,
  PlatformAudit,
  SurveyOptions,
  WatchEvent,
  Workspace,
  WorkspaceAudit,
  WorkspaceToken,
} from "./types.ts";
import { watch } from "./watch.ts";

const DIRECTORIES = new WeakMap<PlatformReader, Directory>();

/** For the subclass. A protected member would be part of the package's API. */
export function directoryOf(reader: PlatformReader): Directory {
  return DIRECTORIES.get(reader)!;
}

/**
 * The part of `PlatformClient` that changes nothing. It checks no arguments against a schema, and so
 * loads faster.
 */
export class PlatformReader {
  readonly #directory: Directory;

  /** Makes no request. */
  constructor(options: ConnectionOptions) {
    this.#directory = new Directory(new Connection(options), options.workspaceId?.toLowerCase());
    DIRECTORIES.set(this, this.#directory);
  }

  /** Needs no token. Throws if the platform does not answer. `status` is `ok` only if it can work. */
  async health({ signal }: CallOptions = {}): Promise<Health> {
    const { connection } = this.#directory;
    const get = (path: string) => connection.request("GET", path, { signal });
    const [health, build, fault] = await Promise.all([
      get("/health"),
      get("/buildinfo").catch(() => {}),
      // `/health` says ok without asking the database.
      retry(() => connection.checkDatabase({ signal }), {
        ...QUICK_RETRY,
        signal,
        shouldRetry: (error, failures) => !hasCode(error, "timeout") && failures < READ_TRIES,
      }).catch((error: unknown) => error),
    ]);
    const [status, version = stringAt(build, "git_sha"), uptime, database] = [
      "status",
      "version",
      "uptime",
      "database",
    ].map((key) => stringAt(health, key));
    if (!status) {
      throw new MolkitError("bad_response", "The answer to GET /health has no status", {
        hint: `Check that ${this.#directory.connection.apiUrl} is a Molecule platform`,
      });
    }
    if (hasCode(fault, "unavailable", "timeout")) {
      return { status: "unavailable", ...filled({ version, uptime }), database: "unreachable" };
    }
    // Where something else answers every request but `/health`, nothing shows that it can work.
    if (fault) throw fault;
    return { status, ...filled({ version, uptime, database }) };
  }

  /** Every workspace, oldest first. */
  listWorkspaces({ signal }: CallOptions = {}): Promise<Workspace[]> {
    return this.#directory.all(signal);
  }

  /** One workspace. An ambiguous name fails with `ambiguous`, and lists the matches. */
  getWorkspace(workspace: string, { signal }: CallOptions = {}): Promise<Workspace> {
    return this.#directory.find(workspace, signal);
  }

  /** A workspace's id. It makes no request for what is already one. */
  resolveId(workspace: string, { signal }: CallOptions = {}): Promise<string> {
    return this.#directory.idOf(workspace, signal);
  }

  /** Every agent. Each model costs a request. */
  async listAgents(options: SurveyOptions = {}): Promise<Agent[]> {
    return await agentsOf(this.#directory, await this.#directory.all(options.signal), options);
  }

  /** A workspace's agent. */
  async getAgent(workspace: string, { signal, models }: SurveyOptions = {}): Promise<Agent> {
    const found = await this.#directory.find(workspace, signal);
    return toAgent(found, models === false ? "" : await this.#directory.modelOf(found.id, signal));
  }

  /** A workspace's parent, siblings and children. Only an admin key can see their models. */
  async listPeers(workspace: string, options: SurveyOptions = {}): Promise<Peer[]> {
    const id = await this.#directory.idOf(workspace, options.signal);
    const peers = await this.#directory.peersOf(id, options.signal);
    const models = await modelsOf(this.#directory, peers, options);
    return peers.map((peer, index) => toPeer(peer, models[index]));
  }

  /** Every workspace and agent, counted by status. */
  async auditWorkspaces(options: SurveyOptions = {}): Promise<WorkspaceAudit> {
    return await auditWorkspaces(this.#directory, options);
  }

  /** As {@linkcode auditWorkspaces}, with delegation counts. It keeps within the rate limit. */
  async auditPlatform(options: SurveyOptions = {}): Promise<PlatformAudit> {
    return await auditPlatform(this.#directory, options);
  }

  /** Follows live events of one workspace, or of all, and reconnects until the signal aborts. */
  async *watch(workspace?: string, { signal }: CallOptions = {}): AsyncGenerator<WatchEvent> {
    const found = workspace === undefined
      ? undefined
      : await this.getWorkspace(workspace, { signal });
    yield* watch(this.#directory.connection, found?.id, signal);
  }

  /** A workspace's live tokens, newest first. */
  async listTokens(workspace: string, { signal }: CallOptions = {}): Promise<WorkspaceToken[]> {
    const { id } = await this.#directory.find(workspace, signal);
    return await listTokens(this.#directory.connection, id, signal);
  }
}
