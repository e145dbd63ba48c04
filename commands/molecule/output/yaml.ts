/** Writes JSON values as YAML. The `yaml` package is ten times slower over a long list. */

import { terminalSafeJson } from "../../../lib/system/text.ts";

/** Text that no version of YAML reads as anything else: a word, a path or a UUID. */
const PLAIN = /^(?:[a-z/][\w .:/()-]*(?<![ :])|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i;
const KEYWORD = /^(y|n|yes|no|on|off|true|false|null|e[-+]?\d+)$/i;
/** Characters that JSON leaves bare and that YAML forbids or takes for line breaks. */
const UNPRINTABLE = /[\u2028\u2029\ufeff\ufffe\uffff]/g;

function scalar(value: unknown): string {
  if (typeof value !== "string") return JSON.stringify(value ?? null);
  if (PLAIN.test(value) && !KEYWORD.test(value) && !value.includes(": ")) return value;
  return terminalSafeJson(value)
    .replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}

/** A list or map on lines of its own, the first without its indent. Empty for any other value. */
function block(value: unknown, indent: string): string {
  if (typeof value !== "object" || value === null) return "";
  const inner = `${indent}  `;
  const lines = Array.isArray(value)
    ? value.map((item) => `- ${block(item, inner) || scalar(item)}`)
    : Object.entries(value).filter(([, item]) => item !== undefined).map(([key, item]) => {
      const nested = block(item, inner);
      return `${scalar(key)}:${nested ? `\n${inner}${nested}` : ` ${scalar(item)}`}`;
    });
  return lines.join(`\n${indent}`);
}

export function toYaml(value: unknown): string {
  return `${block(value, "") || scalar(value)}\n`;
}
