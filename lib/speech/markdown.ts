/**
 * Takes out of Markdown what should not be read aloud. An agent's answer is spoken while it is
 * half written, which a Markdown parser cannot read, so this works a line or a word at a time.
 */

import { terminalSafe } from "../system/text.ts";

/** How far ahead the end of a link, a code span or a word is waited for. */
const LOOKAHEAD = 2000;
const CODE_LINES_READ = 3;
const CODE_LEFT_OUT = "The rest of the code is left out.";

const FENCE = /^[\s>]*(`{3,}(?=[^`]*$)|~{3,})/;
const BLOCK_MARKS = /^(?:\s*(?:>|#{1,6}\s|[-*+•]\s(?:\[[ xX]\]\s)?)){1,8}\s*/;
const NUMBERED = /^\s*\d{1,3}[.)]\s/;
/** A blank line, a rule, a heading's underline, a table's divider or a link's definition. */
const WORDLESS_LINE =
  /^[-\s*_=|:>#]*$|^\s*\[[^\]]+\]:\s+<?(?:\w+:\/\/|www\.|\.{0,2}\/|#)\S*(?:\s+".*")?\s*$/;
const UNFINISHED = /\[(?:[^\]]{0,200}|[^\]]{0,200}\]\([^)]{0,600})$|<[a-z][^>]{0,200}$/;
const UNFINISHED_UNDERSCORE = /(?<!\S)__?[^\s_][^_]{0,80}$/;

const URL_BODY = "[!#-'*-;=?-Z\\\\^_a-z|~\\u00c0-\\u052f]";
const INLINE = new RegExp(
  [
    /(?<!`)(?<ticks>`{1,3})(?<code>[^`].{0,500}?)\k<ticks>/.source,
    /\\(?<escaped>[!-/:-@[-`{-~])(?<!\w\\\.)/.source,
    /(?:!|(?<![a-zA-Z\d\]]))\[(?<label>[^[\]]{0,300})\]\((?:[^()]|\([^()]{0,200}\)){0,600}\)/
      .source,
    /(?<!\w)\[(?<reference>[^[\]]{1,300})\]\[[^[\]]{0,50}\]/.source,
    `[<(]?\\b(?:(?:https?|ftp|wss?|file)://|www\\.)(?:${URL_BODY}|\\(${URL_BODY}*\\))+[>)]?`,
    /&(?<entity>amp|lt|gt|quot|apos|nbsp|#39);/.source,
    // `List<a>` is a type, and `x<b and c>d` a comparison.
    /(?!(?<=\w)<[abiup]>)<\/?(?:a|b|i|u|p|br|hr|em|strong|code|pre|kbd|su[bp]|span|div|img|[uo]l|li|h\d|details|summary)(?:\s+[\w-]{1,40}=[^<>]{0,200}|\s+open|\s)?\/?>/
      .source,
    /<!--.{0,500}?-->|\[\^\w{1,20}\]:?/.source,
    /(?<![\w.])(?<bars>__?)(?<stressed>[^\s_](?:[^_]{0,200}[^\s_])?)\k<bars>(?![\w(]|\.\w)/.source,
    /(?<stars>\*+)|~~|`+/.source,
  ].join("|"),
  "g",
);
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: " " };
const PYTHON_NAME = /^__(init|main|name|all|str|repr|file|dict|call|future|pycache|proto)__$/;
const NOT_PLAIN = /[*_`~[<&\\]|:\/\/|www\./;

/** Turns pieces of Markdown into pieces of plain text, in which a newline ends a sentence. */
export class MarkdownReader {
  /** The part of the current line that has not been read yet. */
  #pending = "";
  #line: "start" | "paragraph" | "heading" | "table" = "start";
  #code: { fence: string; lines: number } | undefined;

  /** The plain text that is now settled. The end of `text` may be held until more comes. */
  push(text: string): string {
    const lines = terminalSafe(text.replace(/\r(?=[^\n])|[\v\f]/g, "\n")).split("\n");
    lines[0] = this.#pending + lines[0];
    const partial = lines.pop()!;
    const whole = lines.map((line) => this.#readLine(line)).join("");
    const settled = this.#settledLength(partial);
    this.#pending = partial.slice(settled);
    return settled ? whole + this.#read(partial.slice(0, settled)) : whole;
  }

  /** What is held, if it looks like the end of a sentence. */
  pause(): string {
    const pending = this.#pending;
    if (this.#code || !/[.!?…:][\s"')*_`”’]{0,8}$/.test(pending)) return "";
    if (this.#line === "start" && /^\s*\d+\.\s*$/.test(pending)) return "";
    this.#pending = "";
    return this.#read(pending);
  }

  #settledLength(partial: string): number {
    if (partial.length > LOOKAHEAD) return partial.lastIndexOf(" ") + 1 || partial.length;
    if (this.#code) return 0;
    // Only a word shows that a line's opening marks are complete.
    const wordEnd = /^.*[\s。！？，、；]/s.exec(partial)?.[0] ?? "";
    const ticks = wordEnd.split("`").length - 1;
    const length = Math.min(
      wordEnd.length,
      ticks % 2 ? wordEnd.lastIndexOf("`") : Infinity,
      UNFINISHED.exec(wordEnd)?.index ?? Infinity,
      UNFINISHED_UNDERSCORE.exec(wordEnd)?.index ?? Infinity,
    );
    const settled = /^.*[\s。！？，、；]/s.exec(partial.slice(0, length))?.[0] ?? "";
    if (this.#line !== "start") return settled.length;
    const isProse = /[a-z\xc0-\uffff]/i.test(settled.replace(BLOCK_MARKS, ""));
    return isProse && !/^[\s>]*(```|~~~|\[[^\]]*\]:)/.test(partial) ? settled.length : 0;
  }

  #readLine(line: string): string {
    if (this.#line === "start") {
      const fence = FENCE.exec(line)?.[1];
      if (this.#code) return this.#readCode(line, this.#code, fence);
      if (fence) this.#code = { fence, lines: 0 };
      if (fence || WORDLESS_LINE.test(line)) return "\n";
    }
    const text = this.#read(line.trimEnd());
    const kind = this.#line;
    this.#line = "start";
    // A paragraph's lines are only wrapped.
    return kind === "paragraph" ? `${text} ` : `${text.replace(/(?:, |(?<!\S)#+)$/, "")}\n`;
  }

  #readCode(line: string, code: { fence: string; lines: number }, fence = ""): string {
    if (fence.startsWith(code.fence)) this.#code = undefined;
    else if (/\w/.test(line) && ++code.lines <= CODE_LINES_READ + 1) {
      return `${code.lines > CODE_LINES_READ ? CODE_LEFT_OUT : inline(line, true)}\n`;
    }
    return "";
  }

  #read(text: string): string {
    let opening = "";
    if (this.#line === "start") {
      const marks = BLOCK_MARKS.exec(text)?.[0] ?? "";
      const isTable = /^\s*\|/.test(text);
      this.#line = isTable ? "table" : marks.includes("#") ? "heading" : "paragraph";
      if (isTable || /[^\s>]/.test(marks) || NUMBERED.test(text)) opening = "\n";
      text = isTable ? text.slice(text.indexOf("|") + 1) : text.slice(marks.length);
    }
    return opening + inline(this.#line === "table" ? text.replace(/(?<!\\)\|/g, ", ") : text);
  }
}

/** In code, only URLs and emoji go. */
function inline(text: string, isCode = false): string {
  const visible = withoutEmoji(text);
  if (!NOT_PLAIN.test(visible)) return visible;
  return visible.replace(INLINE, (match: string, ...rest) => {
    const { code, escaped, label, reference, entity, stressed, stars } = rest.at(-1);
    const at: number = rest.at(-3);
    if (/^[<(]?(\w+:\/\/|www\.)/.test(match)) return aroundUrl(match);
    if (isCode || PYTHON_NAME.test(match)) return match;
    if (code) return inline(code, true);
    if (entity) return ENTITIES[entity] ?? "'";
    if (stars) return isOperator(visible[at - 1], visible[at + stars.length]) ? stars : "";
    if (/^<\/?(br|p|li|div)\b/.test(match)) return " ";
    return escaped ?? inline(label ?? reference ?? stressed ?? "");
  });
}

/** What a URL's match holds that belongs to the sentence: its punctuation, or half a bracket. */
function aroundUrl(match: string): string {
  if (/^[<(].*[>)]$/.test(match)) return "";
  const unpaired = match.replace(/(?!^)\([^()]*\)/g, "x");
  const after = /[.,;:!?)]{1,4}(?=[*_]{0,3}$)/.exec(unpaired)?.[0] ?? "";
  return match.startsWith("(") ? `(${after}` : after;
}

/** `2*3` and `a * b` are sums, where `*word` and `word*` are emphasis. */
function isOperator(before = " ", after = " "): boolean {
  return /^(\s\s|[\w)][\w(]|[\s/]\.|\/\/)$/.test(before + after);
}

function withoutEmoji(text: string): string {
  // Most text is ASCII, and the Unicode classes take a while to compile.
  if (!/[^\t -~]/.test(text)) return text;
  return text.replace(/[\u{1f3fb}-\u{1f3ff}\u{e0020}-\u{e007f}\ufeff\u200b]|\ufe0f|\u20e3/gu, "")
    .replace(/(?![©®™‼⁉↔])[\p{Extended_Pictographic}\p{Regional_Indicator}✓✗★]\u200d?/gu, " ");
}
