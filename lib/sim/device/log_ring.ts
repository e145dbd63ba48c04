import { clamp } from "./creature.ts";
import { remember } from "./listeners.ts";

const LINES = 400;

/** The device's log since it booted. */
export class LogRing {
  nextSeq = 0;
  #lines: { seq: number; ms: number; msg: string }[] = [];

  constructor(readonly uptimeMs: () => number) {}

  add(msg: string): void {
    remember(this.#lines, { seq: this.nextSeq++, ms: this.uptimeMs(), msg }, LINES);
  }

  /** The lines from `since` on. When they do not fit in `max` bytes, the oldest are skipped. */
  read(since: number, max: number, json = false): string {
    const lines = this.#lines.filter(({ seq }) => seq >= since).map((line) =>
      `${json ? JSON.stringify(line) : `${line.seq} ${(line.ms / 1000).toFixed(3)} ${line.msg}`}\n`
    );
    let room = clamp(max, 1024, 65536);
    const encoder = new TextEncoder();
    const skipped = lines.findLastIndex((line) => (room -= encoder.encode(line).length) < 0);
    return lines.slice(skipped + 1).join("");
  }
}
