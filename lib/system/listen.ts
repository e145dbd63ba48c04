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
 * Serves `handler`, on loopback unless told otherwise. Other sites' pages are refused: a foreign
 * `Origin`, and a `Host` that is neither an IP address, `localhost` nor one of `hosts`, which is
 * how DNS rebinding shows.
 */
export function listen(
  handler: (request: Request) => Response | Promise<Response>,
  { hostname = "127.0.0.1", port = 0, hosts = [] }: ListenAddress & { hosts?: string[] } = {},
): Listener {
  const names = new Set(["localhost", hostname, ...hosts]);
  const isOurs = ({ headers }: Request) => {
    const host = headers.get("host")?.toLowerCase() ?? "";
    const name = host.replace(/:\d+$/, "");
    const origin = headers.get("origin");
    return (names.has(name) || /^([\d.]+|\[.+\])$/.test(name)) &&
      (origin === null || origin.replace(/^https?:\/\//, "") === host);
  };
  const stop = new AbortController();
  let server: Deno.HttpServer<Deno.NetAddr>;
  try {
    server = Deno.serve(
      { hostname, port, signal: stop.signal, onListen() {} },
      (request) => isOurs(request) ? handler(request) : new Response(null, { status: 403 }),
    );
  } catch (cause) {
    if (cause instanceof Deno.errors.NotCapable) throw cause;
    throw new MolkitError("listen", `Cannot listen on ${hostname}:${port}: ${messageOf(cause)}`, {
      cause,
      hint: "Choose another address or port",
    });
  }
  return {
    url: `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${server.addr.port}`,
    async [Symbol.asyncDispose]() {
      stop.abort();
      await server.finished;
    },
  };
}
