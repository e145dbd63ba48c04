import type { SimJson } from "./types.ts";
import { timestamp } from "./wire.ts";
import type { Workspace } from "./workspaces.ts";

/** Past these many waiting events, a slow reader silently misses the rest. */
const SSE_BACKLOG = 64;
const SOCKET_BACKLOG = 256;

interface Stream {
  send(frame: string): void;
  close(): void;
}

/** The open event streams. */
export class EventHub {
  #feeds = new Map<Workspace, Set<Stream>>();
  #sockets = new Map<Stream, (about: Workspace) => boolean>();
  /** Deafened streams are here and nowhere else. */
  #connected = new Set<Stream>();

  get size(): number {
    return this.#feeds.values().reduce((sum, { size }) => sum + size, this.#sockets.size);
  }

  publish(about: Workspace, type: string, data: SimJson): void {
    let frame: string | undefined;
    for (const stream of this.#feeds.get(about) ?? []) {
      stream.send(frame ??= `data: ${JSON.stringify({ type, timestamp: Date.now(), data })}\n\n`);
    }
    for (const [socket, wants] of this.#sockets) {
      if (!wants(about)) continue;
      socket.send(
        JSON.stringify({
          event: type,
          workspace_id: about.id,
          timestamp: timestamp(),
          payload: data,
        }),
      );
    }
  }

  openFeed(workspace: Workspace): Response {
    const feed = this.#feeds.get(workspace) ?? new Set();
    this.#feeds.set(workspace, feed);
    const waiting = [": ping\n\n"];
    let wake = () => {};
    let closed = false;
    const stream: Stream = {
      send(frame) {
        if (waiting.length < SSE_BACKLOG) waiting.push(frame);
        wake();
      },
      close: () => {
        closed = true;
        feed.delete(stream);
        this.#connected.delete(stream);
        wake();
      },
    };
    feed.add(stream);
    this.#connected.add(stream);
    const body = new ReadableStream<Uint8Array>({
      async pull(controller) {
        if (!waiting.length && !closed) await new Promise<void>((resolve) => wake = resolve);
        if (closed) controller.close();
        else controller.enqueue(new TextEncoder().encode(waiting.splice(0).join("")));
      },
      cancel: stream.close,
    }, { highWaterMark: 0 });
    // `no-transform` keeps Deno from compressing, and so holding back, the events.
    return new Response(body, {
      headers: { "content-type": "text/event-stream", "cache-control": "no-cache, no-transform" },
    });
  }

  openSocket(request: Request, wants: (about: Workspace) => boolean, protocol?: string): Response {
    const { socket, response } = Deno.upgradeWebSocket(request, { protocol, idleTimeout: 0 });
    const early: string[] = [];
    let unsent = 0;
    const stream: Stream = {
      send(frame) {
        if (socket.readyState === WebSocket.CONNECTING) return void early.push(frame);
        unsent = socket.bufferedAmount ? unsent + 1 : 0;
        if (unsent < SOCKET_BACKLOG && socket.readyState === WebSocket.OPEN) socket.send(frame);
      },
      close: () => {
        this.#sockets.delete(stream);
        this.#connected.delete(stream);
        socket.close();
      },
    };
    socket.onopen = () => early.splice(0).forEach(stream.send);
    socket.onclose = stream.close;
    this.#sockets.set(stream, wants);
    this.#connected.add(stream);
    return response;
  }

  dropAll(): void {
    for (const stream of this.#connected) stream.close();
  }

  deafenAll(): void {
    this.#feeds.clear();
    this.#sockets.clear();
  }
}
