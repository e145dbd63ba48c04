/** Cuts plain text into pieces that an engine says well and soon. */

/** About seven seconds of speech. */
export const MAX_PIECE = 120;
/** Nothing is heard until the first piece is written and synthesised, so it is shorter. */
export const MAX_FIRST_PIECE = 64;
/** A cut between two words of a clause leaves at least this much on each side. */
const MIN_PART = 16;

/** For an engine that takes a quarter of the playing time: what is soon made, and the first limit. */
const SLOW = { quick: 24, first: 40 };

const ENDING = /\n|[。！？]+[」』）”’"')]*|[.!?…।؟]+["')\]”’»]*(?= |$)/g;
const NEVER_LAST =
  /(?:^|[\s("'])(?:mrs?|ms|dr|prof|st|mt|rev|gen|sen|lt|col|sgt|capt|vs|cf|approx|e\.g|i\.e|z\. ?b|d\. ?h|u\. ?a|bzw|vgl|ggf|inkl|evtl|hr|fr|sra?|srta|dra|mme|mlle|dott|p\. ?ej)$/i;
const BEFORE_NUMBER =
  /\b(?:nos?|figs?|vol|ch|sec|pp?|eq|ver|ca|nr|núm|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)$/i;
/** Many languages write an ordinal with a full stop. In German a capital may follow it. */
const BEFORE_ORDINAL =
  /(?:^|[\s(])(?:[aiu]m|ins|de[mnrs]|die|das|zu[mr]|vom|beim|seit|ab|bis|(?:[msd]?ein|ihr|unser|jed)e[mnrs]?) \d{1,3}$/i;
const AFTER_ORDINAL =
  /^ (?:\d{1,2}\.|(?:Januar|Jänner|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember|Jahrhunderts?|Platz|Stock|Klasse|Mal|Auflage|Quartal)\b)/;
/** A full stop after these may or may not end the sentence. */
const SHORTENED = /(?:\.[a-z]|\b(?:[a-z]|etc|usw|inc|ltd|co|jr|min|max))$/i;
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
  #limit: number;
  #isFirst = true;

  /** For a slow engine the pieces start shorter, and grow as those before them buy time. */
  constructor(private readonly isSlow = false) {
    this.#limit = isSlow ? SLOW.first : MAX_FIRST_PIECE;
  }

  /** True until the first piece has been taken. */
  get isFirst(): boolean {
    return this.#isFirst;
  }

  push(text: string): void {
    this.#text += text;
  }

  /**
   * The pieces that are complete. What ends the text so far counts as the end of a sentence if it
   * is `surely` one ("Done."), `likely` one ("At 3 p.m.") or `possibly` one ("It is 3."), as the
   * caller asks.
   */
  *take(ending?: "surely" | "likely" | "possibly"): Generator<string> {
    while (true) {
      const text = this.#text = this.#text.trimStart();
      const room = lengthWithin(text, this.#limit);
      let end = sentenceEnd(text, room, ending) ??
        (text.length > room + 1 ? cutInside(text, room) : undefined);
      if (this.isSlow && this.#isFirst && (end ?? text.length) > SLOW.quick) {
        end = /^.{3,}?[,;:—](?= .{8})/.exec(text.slice(0, end))?.[0].length ?? end;
      }
      if (end === undefined) return;
      this.#text = text.slice(end);
      const piece = tidied(text.slice(0, end)).replace(/\s+/g, " ");
      if (!/[a-z\d]/i.test(piece) && !/[\p{L}\p{N}]/u.test(piece)) continue;
      this.#isFirst = false;
      this.#limit = Math.min(MAX_PIECE, this.isSlow ? SLOW.first + 2 * piece.length : Infinity);
      yield piece.trim();
    }
  }
}

/** Closes the gaps, and drops the spare commas, that are left where notation was taken out. */
export function tidied(text: string): string {
  return text.replace(/[^\S\n]+/g, " ").replace(/ (?=[.,;:!?]+(\s|$))/g, "")
    .replace(/,+(?= ?\n|[.,;:!?]+(\s|$))/g, "");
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
    if (isDot && next && isInsideSentence(text, index)) continue;
    const isDoubtful = isDot && (INITIALS.test(before) || /\d$/.test(before) && !next);
    if (next === undefined) {
      const isSure = isDot
        ? !SHORTENED.test(before) && !BEFORE_NUMBER.test(before)
        : !/[.…]/.test(mark);
      if (
        ending === "possibly"
          ? !BEFORE_ORDINAL.test(before)
          : ending && !isDoubtful && (isSure || ending === "likely")
      ) return end;
    } else if (/[。！？]/.test(mark)) return end;
    else if (text[end] !== " " || isDoubtful) continue;
    else if (isDot && /\d/.test(next) && BEFORE_NUMBER.test(before)) continue;
    else if (!isLowerCase(next) || /^[!?]+$/.test(mark)) return end;
  }
  const isLeadIn = ending === "possibly" && text.length <= room + 1 && /: *$/.test(text);
  return isLeadIn ? text.length : undefined;
}

function isLowerCase(letter: string): boolean {
  return letter !== letter.toUpperCase();
}

/** Whether the full stop at `index` belongs to an ordinal, a date or a spaced abbreviation. */
function isInsideSentence(text: string, index: number): boolean {
  const before = text.slice(0, index);
  if (!/(?:^|[\s(])(?:\d{1,3}|[a-z])$/.test(before)) return false;
  if (/[a-z]$/.test(before)) return /^\. [A-Za-z]\./.test(text.slice(index));
  const after = text.slice(index + 1);
  const isYearNext = /\d\. \d+$/.test(before) && /^ \d/.test(after);
  return isYearNext || BEFORE_ORDINAL.test(before) || AFTER_ORDINAL.test(after);
}

function cutInside(text: string, room: number): number {
  // The word that opens a clause may reach past the limit.
  const head = text.slice(0, room + MIN_PART);
  const margin = Math.floor(room * MIN_PART / MAX_FIRST_PIECE);
  for (const [rank, cut] of CUTS.entries()) {
    const latest = rank < 2 ? room : room - margin;
    const found = [...head.matchAll(cut)].findLast(({ index }) => index < latest);
    if (found && found.index >= (rank === 1 ? room / 3 : margin / 2)) return found.index + 1;
  }
  // A long word, or a script that has no spaces.
  const words = new Intl.Segmenter(undefined, { granularity: "word" })
    .segment(text.slice(0, room + MIN_PART));
  return words.containing(room)!.index || (text.codePointAt(room - 1)! > 0xffff ? room - 1 : room);
}
