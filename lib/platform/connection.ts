import { hasCode, messageOf, MolkitError, usageError } from "../system/errors.ts";
import { exchange, type Fetch, jsonOf, openResponse } from "../system/http.ts";
import { type BackoffRange, retry } from "../system/retry.ts";
import { readBounded } from "../system/streams.ts";
import { formatDuration } from "../system/time.ts";
import { hasPlatformHeader, PlatformError } from "./platform_error.ts";
import { RateLimit } from "./rate_limit.ts";

/** How to reach a platform, and as whom. */
export interface ConnectionOptions {
  /** The platform's base URL. */
  apiUrl: string;
  /** An admin, organisation or workspace token. */
  token?: string;
  /** The organisation, on a hosted platform. */
  orgId?: string;
  /** The workspace to act as. Its messages then count as a peer's, not a user's. */
  workspaceId?: string;
  /** Replaces the global `fetch`. */
  fetch?: Fetch;
  /** Receives one line for each request, with no secret in it. */
  trace?: (line: string) => void;
  /** Hears that the rate limit is spent, and how long requests will wait. */
  onRateLimit?: (waitMs: number) => void;
  /** A budget that is shared with other clients. By default each client follows its own. */
  rateLimit?: RateLimit;
  /** The conversation whose share of that budget the requests use. Default: they rank with the user's. */
  conversation?: string;
}

export interface RequestOptions {
  query?: Record<string, string | number | undefined>;
  /** Sent as JSON, unless it is `FormData`. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** Default 30 s. Waiting for the rate limit does not count. */
  timeoutMs?: number;
  /** Default 128 MiB. */
  maxBytes?: number;
  /** May use the part of the rate limit that is held back from other requests. */
  urgent?: boolean;
  /** The caller would send it again after a lost answer anyway, so the faster way may be used. */
  mayRepeat?: boolean;
  /** Recognises the platform's JSON in a 2xx answer. By default any JSON passes. */
  isAnswer?: (json: unknown, headers: Headers) => boolean;
  /** Hears the size of the answer, in bytes. */
  onSize?: (bytes: number) => void;
  /** The platform passes on another server's status, so a 401 may not be about our token. */
  isRelayed?: boolean;
}

export interface StreamOptions extends RequestOptions {
  /** A header and the start of its value, by which the platform's 2xx answer is known. */
  mark: [name: string, start: string];
}

/** The platform's own 429 means that nothing was done, so any request is safe to send again. */
const RATE_LIMITED_TRIES = 8;
export const READ_TRIES = 3;
/** No workspace has this id, but the platform needs its database to say so. */
const NO_WORKSPACE = "00000000-0000-0000-0000-000000000000";
/** For a request that someone is waiting for. */
export const QUICK_RETRY: BackoffRange = { firstMs: 100, maxMs: 1000 };

/** Builds a path whose values stay one segment each: ``route`/workspaces/${id}` ``. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  const segments = values.map((value) => {
    // URLs resolve these even when they are percent-encoded.
    if (/^\.{0,2}$/.test(value)) throw usageError(`${JSON.stringify(value)} is not a valid id`);
    return encodeURIComponent(value.toWellFormed());
  });
  return String.raw(parts, ...segments);
}

export function isUuid(text: string): boolean {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
}

/** A base URL without its trailing slash. `label` names where it came from. */
export function normalizeApiUrl(text: string, label = "The API URL"): string {
  const url = URL.parse(text.trim());
  if (url?.username || url?.password) throw usageError(`${label} must not hold credentials`);
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash) {
    throw usageError(
      `${label} must be an http:// or https:// address with no query, not ${JSON.stringify(text)}`,
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

function headerValue(value: string, what: string): string {
  if (/^[!-~]+$/.test(value.trim())) return value.trim();
  throw usageError(`${what} holds a space or a character that it cannot have`, "Copy it again");
}

function callerHeaders(origin: string, { orgId, workspaceId }: ConnectionOptions) {
  return {
    // A hosted platform's edge refuses requests that lack its own origin.
    Origin: origin,
    ...orgId && { "X-Molecule-Org-Id": headerValue(orgId, "The organisation id") },
    ...workspaceId && { "X-Workspace-ID": headerValue(workspaceId, "The workspace id") },
  };
}

/**
 * Requests to one platform as one caller: headers, pacing, safe retries and errors. Only the
 * platform's own answer counts. Any other, such as a proxy's page, is a transient failure.
 */
export class Connection {
  readonly apiUrl: string;
  readonly rateLimit: RateLimit;
  readonly #options: ConnectionOptions;
  readonly #conversation: string | undefined;
  readonly #headers: Record<string, string>;
  readonly #lastDate: { header?: string; at: number };

  /** `view` is for {@linkcode forConversation}. */
  constructor(options: ConnectionOptions, view?: { of: Connection; conversation: string }) {
    this.#options = options;
    this.apiUrl = normalizeApiUrl(options.apiUrl);
    this.rateLimit = view?.of.rateLimit ?? options.rateLimit ?? new RateLimit();
    this.#conversation = view?.conversation ?? options.conversation;
    this.#headers = view ? view.of.#headers : callerHeaders(new URL(this.apiUrl).origin, options);
    this.#lastDate = view ? view.of.#lastDate : { at: 0 };
    if (options.token && !view) this.useToken(options.token);
  }

  /** The same connection, whose requests count towards this conversation's share of the budget. */
  forConversation(conversation: string): Connection {
    return new Connection(this.#options, { of: this, conversation });
  }

  useToken(token: string): void {
    this.#headers.Authorization = `Bearer ${headerValue(token, "The token")}`;
  }

  /** Starts to open a WebSocket as this caller. */
  socket(path: string): WebSocket {
    const url = this.apiUrl + path;
    const socket = new WebSocket(url, { headers: this.#headers });
    for (const outcome of ["open", "close"]) {
      socket.addEventListener(outcome, () => this.#options.trace?.(`GET ${url} -> ${outcome}`));
    }
    return socket;
  }

  /** The platform's clock in Unix ms, to within a second. */
  serverTime(): number {
    const { header, at } = this.#lastDate;
    const skew = header ? Date.parse(header) - at : 0;
    // The Date header has whole seconds, so our own clock is the better one while they agree.
    return Date.now() + (skew > 0 || skew < -1500 ? skew : 0);
  }

  /** Gives the JSON of the platform's 2xx answer. Any other throws a {@linkcode PlatformError}. */
  async request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const { body, signal, timeoutMs = 30_000, maxBytes = 2 ** 27 } = options;
    const isJson = body !== undefined && !(body instanceof FormData);
    const request = {
      method,
      headers: {
        ...this.#headers,
        ...isJson && { "Content-Type": "application/json" },
        ...options.headers,
      },
      body: isJson ? JSON.stringify(body) : body,
      mayRepeat: options.mayRepeat,
      fetch: this.#options.fetch,
      signal,
      timeoutMs,
      maxBytes,
    };
    const attempt = async () => {
      const reply = await this.#paced(method, path, options, (url) => exchange(url, request));
      options.onSize?.(reply.bytes.length);
      const json = reply.status < 300 ? jsonOf(reply) : undefined;
      const { isAnswer = () => json !== undefined } = options;
      if (reply.status < 300 && isAnswer(json, reply.headers)) return json as T;
      throw new PlatformError(`${method} ${path}`, reply);
    };
    return await retry(() => this.#confirmingRefusal(attempt, options), {
      ...QUICK_RETRY,
      signal,
      shouldRetry: (error, failures) =>
        hasCode(error, "rate_limited")
          ? failures < RATE_LIMITED_TRIES
          : method === "GET" && hasCode(error, "unavailable", "connection_lost") &&
            failures < READ_TRIES,
      // `#paced` sits out the rate limit's window.
      askedMs: (error) => hasCode(error, "rate_limited") ? 0 : undefined,
    });
  }

  /** Starts a GET whose body has no end or no known size. It lasts until `signal` aborts. */
  stream(path: string, options: StreamOptions): Promise<ReadableStream<Uint8Array>> {
    const { signal, mark: [name, start] } = options;
    const open = (url: string) =>
      openResponse(url, {
        headers: { ...this.#headers, ...options.headers },
        fetch: this.#options.fetch,
        signal,
      });
    return this.#confirmingRefusal(async () => {
      const { status, headers, body } = await this.#paced("GET", path, options, open);
      const content = body ?? ReadableStream.from([]);
      const isOwn = headers.get(name)?.startsWith(start) || hasPlatformHeader(headers);
      if (status < 300 && isOwn) return content;
      const bytes = await readBounded(content, 2 ** 20, "").catch(() => new Uint8Array());
      throw new PlatformError(`GET ${path}`, { status, headers, bytes });
    }, options);
  }

  /** Throws a transient error unless the platform can read its database. It needs no token. */
  async checkDatabase({ signal, urgent }: RequestOptions = {}): Promise<void> {
    const path = route`/workspaces/${this.#options.workspaceId ?? NO_WORKSPACE}`;
    const { fetch } = this.#options;
    const request = { headers: this.#headers, fetch, signal, timeoutMs: 30_000, maxBytes: 2 ** 24 };
    const reply = await this.#paced("GET", path, { signal, urgent }, (to) => exchange(to, request));
    if (reply.status < 300 && jsonOf(reply) !== undefined) return;
    const cause = new PlatformError(`GET ${path}`, reply);
    if (!cause.isOwn || cause.code === "rate_limited") throw cause;
    if (cause.status < 500) return;
    throw new MolkitError("unavailable", "The platform cannot read its database", { cause });
  }

  /**
   * While its database is down the platform refuses good tokens too. So a 401 counts only if it
   * comes again after the database has answered. The first one did nothing, so a repeat is safe.
   */
  async #confirmingRefusal<T>(attempt: () => Promise<T>, options: RequestOptions): Promise<T> {
    try {
      return await attempt();
    } catch (error) {
      const isAboutToken = error instanceof PlatformError && error.code === "unauthorized" &&
        (!options.isRelayed || /(caller|workspace) auth token/.test(error.message));
      if (!isAboutToken || !this.#headers.Authorization) throw error;
      await this.checkDatabase(options);
      return await attempt();
    }
  }

  async #paced<Reply extends { status: number; headers: Headers }>(
    method: string,
    path: string,
    { query = {}, urgent = false, signal }: RequestOptions,
    send: (url: string) => Promise<Reply>,
  ): Promise<Reply> {
    const search = Object.entries(query)
      .flatMap(([key, value]) => value === undefined ? [] : `${key}=${encodeURIComponent(value)}`);
    const url = `${this.apiUrl}${path}${search.length ? `?${search.join("&")}` : ""}`;
    const { workspaceId, onRateLimit: onWait } = this.#options;
    const conversation = this.#conversation;
    await this.rateLimit.enter({ urgent, workspaceId, conversation, onWait, signal });
    const start = performance.now();
    const trace = (outcome: string | number) =>
      this.#options.trace?.(
        `${method} ${url} -> ${outcome} (${formatDuration(performance.now() - start)})`,
      );
    let reply: Reply | undefined;
    try {
      reply = await send(url);
      trace(reply.status);
      const header = reply.headers.get("date");
      if (header) Object.assign(this.#lastDate, { header, at: Date.now() });
      return reply;
    } catch (error) {
      trace(messageOf(error));
      throw error;
    } finally {
      this.rateLimit.leave(reply);
    }
  }
}
