import { Console } from "node:console";
import process from "node:process";

/** Sends to stderr whatever a library prints, since one stray line on stdout breaks a client. */
export function divertStrayOutput(): void {
  // Getters, because opening Node's streams would slow every start.
  let diverted: Console | undefined;
  Object.defineProperty(globalThis, "console", {
    get: () => diverted ??= new Console(process.stderr),
  });
  Object.defineProperty(process, "stdout", { get: () => process.stderr });
}
