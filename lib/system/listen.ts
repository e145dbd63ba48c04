import { messageOf, MolkitError, usageError } from "./errors.ts";

/** Where a server listens. */
export interface ListenAddress {
  /** Default `127.0.0.1`. */
  hostname?: string;
  /** Default 0, which picks a free port. */
  port?: number;
}

/** A running HTTP server. Disposing of it cuts open connections. */
export interface Listener extends AsyncDisposable {
  /** Its origin, such as `http://127.0.0.1:8080`. */
  readonly url: string;
}

/** True for a literal loopback address. A name such as `localhost` is not one. */
export function isLoopbackAddress(hostname: string): boolean {
  return /^(127(\.\d{1,3}){3}|::1|\[::1\])$/.test(hostname);
}

/** Reads `8080`, `:8080`, `host:8080` or `[::1]:8080`. With no host it means loopback. */
export function parseListenAddress(text: string, label: string): ListenAddress {
  const [, host, port] = /^(?:(\[[\da-f:]+\]|[\w.-]*):)?(\d{1,5})$/i.exec(text.trim()) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw usageError(`${label} must be PORT or HOST:PORT, not ${JSON.stringify(text)}`);
  }
  return { hostname: host?.replace(/[[\]]/g, "") || undefined, port: Number(port) };
}

/**
 * False for other sites' pages: a foreign `Origin`, or a `Host` that is neither an IP address,
 * `localhost`, `hostname` nor one of `hosts`, which is how DNS rebinding shows.
 */
export function isOwnRequest(headers: Headers, hostname: string, hosts: string[] = []): boolean {
  const host = headers.get("host")?.toLowerCase() ?? "";
  const name = host.replace(/:\d+$/, "");
  const origin = headers.get("origin");
  const isKnown = /^([\d.]+|\[.+\]|localhost)$/.test(name) || [hostname, ...hosts].includes(name);
  return isKnown && (origin === null || origin.replace(/^https?:\/\//, "") === host);
}

export function listenError(cause: unknown, hostname: string, port: number): unknown {
  if (cause instanceof Deno.errors.NotCapable) return cause;
  return new MolkitError("listen", `Cannot listen on ${hostname}:${port}: ${messageOf(cause)}`, {
    cause,
    hint: "Choose another address or port",
  });
}

/** Serves `handler`, on loopback unless told otherwise, and refuses other sites' pages. */
export function listen(
  handler: Deno.ServeHandler,
  { hostname = "127.0.0.1", port = 0, hosts }: ListenAddress & { hosts?: string[] } = {},
): Listener {
  const isOurs = ({ headers }: Request) => isOwnRequest(headers, hostname, hosts);
  const stop = new AbortController();
  let server: Deno.HttpServer<Deno.NetAddr>;
  try {
    server = Deno.serve(
      { hostname, port, signal: stop.signal, onListen() {} },
      (request, info) =>
        isOurs(request) ? handler(request, info) : new Response(null, { status: 403 }),
    );
  } catch (cause) {
    throw listenError(cause, hostname, port);
  }
  return {
    url: `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${server.addr.port}`,
    async [Symbol.asyncDispose]() {
      stop.abort();
      await server.finished;
    },
  };
}
