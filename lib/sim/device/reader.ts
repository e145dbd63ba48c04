import { Buffer } from "node:buffer";

const MAX_WORD_BYTES = 32;
const FIRST_WORD_EXTRA_MS = 550;

/** The firmware handles text as bytes and may cut a character, so we keep one byte per char. */
export function toByteString(text: string | Uint8Array): string {
  return Buffer.from(text).toString("latin1");
}

export function fromByteString(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString();
}

/** Shows text one word at a time. */
export class Reader {
  text = "";
  wpm = 300;
  index = 0;
  #words: { word: string; gap: string }[] = [];
  #shownAt = 0;

  /** What does not fit in these is dropped without a word. */
  constructor(readonly maxBytes: number, readonly maxWords: number) {}

  get count(): number {
    return this.#words.length;
  }

  get word(): string {
    return this.#words[this.index]?.word.slice(0, MAX_WORD_BYTES) ?? "";
  }

  /** The current word in the device's font. */
  get drawn(): string {
    return this.word.replace(/[^ -~]/g, "█").toUpperCase();
  }

  /** Stores text. Its words are counted by the next `split`. */
  load(bytes: string): void {
    this.text = bytes.slice(0, this.maxBytes);
  }

  split(): void {
    this.#words = [...this.text.matchAll(/([^ \t\r\n]+)([ \t\r\n]*)/g)]
      .slice(0, this.maxWords).map(([, word, gap]) => ({ word: word!, gap: gap! }));
  }

  restart(now: number): void {
    this.split();
    this.index = 0;
    this.#shownAt = now;
  }

  /** Takes in appended words, and goes on at once if it had been waiting on the last one. */
  resume(now: number): void {
    this.#shownAt = Math.max(this.#shownAt, now - this.#wordMs());
    this.split();
  }

  /** Moves on to the word due at `now`, and gives how long ago the last word ended, if it has. */
  read(now: number): number {
    while (this.index < this.count - 1 && now >= this.#shownAt + this.#wordMs()) {
      this.#shownAt += this.#wordMs();
      this.index++;
    }
    return now - this.#shownAt - this.#wordMs();
  }

  #wordMs(): number {
    const { word = "", gap = "" } = this.#words[this.index] ?? {};
    const letters = word.replace(/[^a-z\d]/gi, "").length;
    const length = Math.min(2, 1 + 0.05 * Math.max(0, letters - 6));
    const stop = /[.!?]$/.test(word) ? 2 : /[,;:]$/.test(word) ? 1.5 : 1;
    const pause = /\n.*\n/s.test(gap) ? 2.5 : stop;
    const ms = Math.max(40, 60_000 / this.wpm * length * pause);
    return this.index === 0 ? ms + FIRST_WORD_EXTRA_MS : ms;
  }
}
