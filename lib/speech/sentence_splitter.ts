/** Cuts plain text into pieces that an engine says well and soon. */

/** About seven seconds of speech. */
export const MAX_PIECE = 120;
/** Nothing is heard until the first piece is written and synthesised, so it is shorter. */
export const MAX_FIRST_PIECE = 64;
/** A cut inside a sentence leaves at least this much on each side. */
const MIN_PART = 16;

const ENDING = /\n|[。！？]+[」』）”’"')]*|[.!?…।؟]+["')\]”’»]*(?= |$)/g;
const NEVER_LAST =
  /(?:^|[\s("'])(?:mrs?|ms|dr|prof|st|mt|rev|gen|sen|lt|col|sgt|capt|vs|cf|approx|e\.g|i\.e|z\.b)$/i;
const BEFORE_NUMBER =
  /\b(?:nos?|figs?|vol|ch|sec|pp?|eq|ver|ca|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)$/i;
/** "J. Doe" and "the U.S. Army". */
const INITIALS = /(?:^|[\s("'])(?:[A-Z]\.){0,5}[A-Z]$/;
/** Where to cut a long sentence, best first: after a clause, before one, between words. */
const CUTS = [
  /[,;:—–](?= )|[，、；：—]/g,
  / (?=(?:and|but|or|so|because|which|that|when|while|if|with|for|to|in|on|at|from) )/g,
  / /g,
];

export class SentenceSplitter {
  #text = "";
  #limit = MAX_FIRST_PIECE;

  push(text: string): void {
    this.#text += text;
  }

  /**
   * The pieces that are complete. What ends the text so far counts as the end of a sentence if it
   * is `likely` one ("Done.") or `possibly` one ("It is 3."), as the caller asks.
   */
  *take(ending?: "likely" | "possibly"): Generator<string> {
    while (true) {
      const text = this.#text = this.#text.trimStart();
      const room = lengthWithin(text, this.#limit);
      const end = sentenceEnd(text, room, ending) ??
        (text.length > room + 1 ? cutInside(text, room) : undefined);
      if (end === undefined) return;
      this.#text = text.slice(end);
      const piece = text.slice(0, end).replace(/\s+/g, " ").replace(/ (?=[.,;:!?]+( |$))/g, "");
      if (!/[a-z\d]/i.test(piece) && !/[\p{L}\p{N}]/u.test(piece)) continue;
      this.#limit = MAX_PIECE;
      yield piece.trim();
    }
  }
}

/** How many characters fit `limit`, where a CJK character takes as long to say as three letters. */
function lengthWithin(text: string, limit: number): number {
  let length = 0;
  for (let used = 0; length < text.length; length++) {
    used += text.charCodeAt(length) >= 0x2e80 ? 3 : 1;
    if (used > limit) break;
  }
  return length;
}

function sentenceEnd(text: string, room: number, ending?: string): number | undefined {
  for (const { 0: mark, index } of text.slice(0, room + 8).matchAll(ENDING)) {
    if (index > room) break;
    const end = index + mark.length;
    if (mark === "\n") return end;
    const before = text.slice(0, index);
    const next = /\S|\n/.exec(text.slice(end, end + MIN_PART))?.[0];
    const isDot = mark === ".";
    if (isDot && (NEVER_LAST.test(before) || next && /^\d{1,3}$/.test(before))) continue;
    const isDoubtful = isDot && (INITIALS.test(before) || /\d$/.test(before) && !next);
    if (next === undefined) {
      if (ending === "possibly" || ending && !isDoubtful) return end;
    } else if (/[。！？]/.test(mark)) return end;
    else if (text[end] !== " " || isDoubtful) continue;
    else if (isDot && /\d/.test(next) && BEFORE_NUMBER.test(before)) continue;
    else if (!/[a-z]/.test(next) || /^[!?]+$/.test(mark)) return end;
  }
  const isLeadIn = ending === "possibly" && text.length <= room + 1 && /: *$/.test(text);
  return isLeadIn ? text.length : undefined;
}

function cutInside(text: string, room: number): number {
  const head = text.slice(0, room);
  const margin = Math.floor(room * MIN_PART / MAX_FIRST_PIECE);
  for (const [rank, cut] of CUTS.entries()) {
    const latest = rank === 0 ? room : room - margin;
    const found = [...head.matchAll(cut)].findLast(({ index }) => index < latest);
    if (found && found.index >= (rank === 1 ? room / 3 : margin / 2)) return found.index + 1;
  }
  // A long word, or a script that has no spaces.
  const words = new Intl.Segmenter(undefined, { granularity: "word" })
    .segment(text.slice(0, room + MIN_PART));
  return words.containing(room)!.index || (text.codePointAt(room - 1)! > 0xffff ? room - 1 : room);
}
