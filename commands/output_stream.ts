import type { Output } from "./context.ts";

interface StandardStream {
  isTerminal(): boolean;
  writeSync(bytes: Uint8Array): number;
}

/** Writes synchronously, so that nothing is lost at exit and a slow reader slows us down. */
export function outputTo(stream: StandardStream): Output {
  const closed = new AbortController();
  return {
    isTerminal: stream.isTerminal(),
    closed: closed.signal,
    write(text) {
      let rest = new TextEncoder().encode(text);
      while (rest.length && !closed.signal.aborted) {
        try {
          rest = rest.subarray(stream.writeSync(rest));
        } catch (error) {
          if (isReaderGone(error)) closed.abort();
          // A parent such as Node can leave a shared pipe non-blocking.
          else if (isWouldBlock(error)) pauseThread(2);
          else throw error;
        }
      }
    },
  };
}

/** A closed pipe, or a terminal that has hung up. */
function isReaderGone(error: unknown): boolean {
  return error instanceof Deno.errors.BrokenPipe || (error as { code?: string }).code === "EIO";
}

function isWouldBlock(error: unknown): boolean {
  return error instanceof Deno.errors.WouldBlock || (error as { code?: string }).code === "EAGAIN";
}

function pauseThread(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}
