import { messageOf, MolkitError } from "./errors.ts";
import { readBounded } from "./streams.ts";
import { deadline, formatDuration } from "./time.ts";

/** The part of `fetch` that molkit uses. Supply one to add a proxy, tracing or a test double. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: BodyInit;
  /** Allows the faster way of sending a body, which Deno may repeat unasked. */
  mayRepeat?: boolean;
  signal?: AbortSignal;
  fetch?: Fetch;
}

export interface HttpReply {
  status: number;
  headers: Headers;
  bytes: Uint8Array<ArrayBuffer>;
}

/** Once Deno has collected a `Response`, an abort no longer reaches its body. So bodies hold them. */
const RESPONSES = new WeakMap<ReadableStream, Response>();

/**
 * Sends a request and leaves its body to the caller. A redirect is returned, never followed, so a
 * credential cannot travel. Throws `unreachable` if the request surely never left, and
 * `connection_lost` if the server may have acted on it.
 */
export async function openResponse(url: string, request: HttpRequest): Promise<Response> {
  const { fetch: send = fetch, method = "GET", headers, signal } = request;
  let { body } = request;
  // If a reused connection dies before the answer, Deno sends the request again, even a POST that
  // may have taken effect. It cannot do so with a Blob.
  if (method !== "GET" && !request.mayRepeat) body = await new Response(body).blob();
  try {
    const response = await send(url, { method, headers, body, signal, redirect: "manual" });
    if (response.body) RESPONSES.set(response.body, response);
    return response;
  } catch (cause) {
    throw networkError(url, cause, signal);
  }
}

/** As {@linkcode openResponse}, with the whole body read under a deadline and a size limit. */
export async function exchange(
  url: string,
  request: HttpRequest & { timeoutMs: number; maxBytes: number },
): Promise<HttpReply> {
  const { timeoutMs, maxBytes } = request;
  const late = () =>
    new MolkitError("timeout", `${originOf(url)} did not answer in ${formatDuration(timeoutMs)}`);
  using limit = deadline(timeoutMs, late, request.signal);
  const response = await openResponse(url, { ...request, signal: limit.signal });
  const { status, headers } = response;
  try {
    // A small body of known length needs no counting, and reading it whole is faster.
    const small = Number(headers.get("content-length") ?? Infinity) <= maxBytes &&
      !headers.has("content-encoding");
    const bytes = small || !response.body
      ? new Uint8Array(await response.arrayBuffer())
      : await readBounded(response.body, maxBytes, "The server's answer");
    return { status, headers, bytes };
  } catch (cause) {
    throw networkError(url, cause, limit.signal);
  }
}

/** The value of a JSON body, or `undefined` where the server sent something else. */
export function jsonOf({ bytes }: Pick<HttpReply, "bytes">): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return undefined;
  }
}

function originOf(url: string): string {
  return new URL(url).origin;
}

export function networkError(url: string, cause: unknown, signal?: AbortSignal): unknown {
  if (signal?.aborted) return signal.reason;
  if (cause instanceof MolkitError || cause instanceof Deno.errors.NotCapable) return cause;
  // Deno nests the reasons, with the telling one last.
  const chain = messageOf(cause instanceof Error && cause.cause ? cause.cause : cause);
  const reason = chain.split(": ").at(-1)!.replace(/ \(os error \d+\)/, "");
  if (!/\(Connect\)|port \d+ are blocked/.test(chain)) {
    return new MolkitError(
      "connection_lost",
      `Lost the connection to ${originOf(url)}: ${reason}`,
      { cause },
    );
  }
  const hint = /certificate/i.test(chain)
    ? "For a company CA, set DENO_CERT to its PEM file, or DENO_TLS_CA_STORE=system"
    : "Check the address. Behind a proxy, set HTTPS_PROXY, and NO_PROXY for local hosts";
  return new MolkitError("unreachable", `Cannot reach ${originOf(url)}: ${reason}`, {
    cause,
    hint,
  });
}
