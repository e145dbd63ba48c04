/** From the global flags to settings, credentials and a client. */

import { type ConfigFile, findConfigFile } from "../../lib/platform/config_file.ts";
import { type ConnectionOptions, isUuid } from "../../lib/platform/connection.ts";
import { Credentials } from "../../lib/platform/credentials.ts";
import { unlessMissing } from "../../lib/platform/directory.ts";
import { onlyNamed, withName } from "../../lib/platform/names.ts";
import { PlatformClient } from "../../lib/platform/platform_client.ts";
import { resolveSettings, type Settings } from "../../lib/platform/settings.ts";
import { hasCode, MolkitError, usageError } from "../../lib/system/errors.ts";
import { formatDuration } from "../../lib/system/time.ts";
import type { Context } from "../context.ts";
import { type Format, Printer } from "./output/printer.ts";

/** What `command.optsWithGlobals()` holds for every command of `molecule`. */
export interface GlobalFlags {
  apiUrl?: string;
  config?: string;
  output?: string;
  verbose?: boolean;
}

/** Reads the config file, and makes no request. */
export async function openSession(
  flags: GlobalFlags,
  context: Context,
  { ignoreFile = false } = {},
): Promise<Session> {
  const { apiUrl: api_url, output, verbose, config } = flags;
  const file = ignoreFile ? undefined : findConfigFile(context.env, context.cwd, config);
  const given = { api_url, output, verbose: verbose ? "true" : undefined };
  return new Session(await resolveSettings(given, context.env, file), file, context);
}

export class Session extends Printer {
  readonly apiUrl: string;
  readonly credentials: Credentials;
  /** Set by `-v`. */
  readonly trace: ((line: string) => void) | undefined;
  /** The address came from `./molecule.yaml`, so only credentials saved for it may go there. */
  readonly isUntrustedUrl: boolean;

  constructor(
    readonly settings: Settings,
    readonly file: ConfigFile | undefined,
    context: Context,
  ) {
    super(settings.output.value as Format, context);
    this.apiUrl = settings.api_url.value;
    this.credentials = new Credentials(context.env, this.apiUrl);
    this.trace = settings.verbose.value === "true" ? (line) => this.note(line) : undefined;
    this.isUntrustedUrl = settings.api_url.source === "file" && file?.isLocal === true;
  }

  get orgId(): string | undefined {
    return this.settings.org_id.value || this.credentials.read()?.orgId;
  }

  /** The admin or organisation key that may be sent to this platform, if there is one. */
  get adminKey(): string | undefined {
    return !this.isUntrustedUrl && this.keyFromEnv || this.credentials.read()?.token;
  }

  get keyFromEnv(): string | undefined {
    const { MOLECULE_API_KEY, MOLECULE_API_TOKEN, MOLECULE_ORG_API_KEY } = this.context.env;
    return [MOLECULE_API_KEY, MOLECULE_API_TOKEN, MOLECULE_ORG_API_KEY].find((key) => key?.trim());
  }

  /** A client with the admin key, or with the given credential. */
  client(as: Partial<ConnectionOptions> = { token: this.adminKey }): PlatformClient {
    const { apiUrl, trace } = this;
    const onRateLimit = (ms: number) =>
      this.note(`The platform's rate limit is spent: waiting ${formatDuration(ms)}`);
    return new PlatformClient({ apiUrl, orgId: as.orgId ?? this.orgId, trace, onRateLimit, ...as });
  }

  /** A client for one workspace's own affairs: with the admin key, or else with its token. */
  async clientFor(idOrName: string): Promise<{ client: PlatformClient; workspace: string }> {
    if (this.adminKey) return { client: this.client(), workspace: idOrName };
    const access = await this.workspace(idOrName).catch((error) => {
      throw hasCode(error, "usage") ? this.explainUnauthorized() : error;
    });
    return { client: this.client(access), workspace: access.workspaceId };
  }

  /** A workspace's id. A name is tried among the saved tokens first, which needs no admin key. */
  async workspaceId(idOrName: string, signal?: AbortSignal): Promise<string> {
    if (isUuid(idOrName.trim())) return idOrName.trim().toLowerCase();
    const saved = withName(this.credentials.workspaces(), idOrName);
    const [only] = saved.length === 1 ? saved : [];
    // A name in another case may be exactly that of a workspace that is not saved.
    if (only && (only.name === idOrName || !this.adminKey)) return only.id;
    const client = this.client();
    if (this.adminKey) return await client.resolveId(idOrName, { signal });
    // A name can be saved twice when a workspace was deleted elsewhere and then made again.
    const live = await Promise.all(
      saved.map(({ id }) => unlessMissing(client.getWorkspace(id, { signal }))),
    );
    const hint = "Give its id, which is a UUID. Only saved workspaces can be named without an " +
      "admin key: set MOLECULE_API_KEY or run `molecule login`";
    return onlyNamed(live.filter((workspace) => !!workspace), idOrName, hint).id;
  }

  /** A workspace with its token: `token`, MOLECULE_WORKSPACE_TOKEN or the saved one. */
  async workspace(
    idOrName: string,
    token?: string,
    signal?: AbortSignal,
  ): Promise<{ workspaceId: string; token: string }> {
    const workspaceId = await this.workspaceId(idOrName, signal);
    const given = token || this.context.env.MOLECULE_WORKSPACE_TOKEN;
    const found = !this.isUntrustedUrl && given || this.credentials.read(workspaceId)?.token;
    if (found) return { workspaceId, token: found };
    if (given) throw this.withheld("The workspace token");
    throw usageError(
      `No token is saved for workspace ${workspaceId} on ${this.credentials.origin}`,
      "Set MOLECULE_WORKSPACE_TOKEN or pass --token. " +
        "`molecule workspace create --runtime external` saves the token of a new workspace",
    );
  }

  withheld(what: string): MolkitError {
    return new MolkitError(
      "untrusted_url",
      `${what} was not sent to ${this.apiUrl}, because that address comes from ${this.file?.path}`,
      { hint: "If you trust that address, give it as --api-url or MOLECULE_API_URL" },
    );
  }

  /** Says which credential was missing or refused, for a 401. */
  explainUnauthorized(cause?: MolkitError): MolkitError {
    const { adminKey, credentials: { origin } } = this;
    const fromEnv = this.keyFromEnv;
    if (!adminKey && fromEnv) return this.withheld("MOLECULE_API_KEY");
    const hint = !adminKey
      ? "Run `molecule login`, or set MOLECULE_API_KEY"
      : adminKey === fromEnv
      ? "Check that MOLECULE_API_KEY holds this platform's admin or organisation key"
      : "The saved key was refused. Run `molecule login` again";
    const message = cause?.message ?? `No credential is saved for ${origin}`;
    return new MolkitError("unauthorized", message, { cause, hint });
  }
}
