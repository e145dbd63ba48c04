/** The part of handling `molecule.yaml` that needs the parser, which is slow to load. */

import {
  type Document,
  isMap,
  isScalar,
  LineCounter,
  type Node,
  parseDocument,
  stringify,
} from "yaml";
import { exists, writePrivateFile } from "../system/files.ts";
import {
  canonicalKey,
  type ConfigEntry,
  configError,
  hasOnlyComments,
  readConfigText,
} from "./config_file.ts";

interface Parsed {
  document: Document;
  /** By lower-case name, each with its key as written. */
  entries: Map<string, ConfigEntry & { key: unknown }>;
  isEmpty: boolean;
}

/** Empty for YAML's null, and undefined for a list or a map. */
function textOf(node: unknown): string | undefined {
  if (!isScalar(node)) return node ? undefined : "";
  return String(node.value ?? "").replace(node.type === "PLAIN" ? /^(~|null)$/i : /^$/, "");
}

export function parse(path: string, text: string): Parsed {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  // Pretty errors would quote the line, which may hold a token.
  const document: Document = parseDocument(text.replace(/\r\n?/g, "\n"), {
    lineCounter,
    prettyErrors: false,
    // Every value is text, so that an id such as 0012 stays as it is.
    schema: "failsafe",
  });
  const { contents, errors: [error] } = document;
  if (error) throw configError(path, lineAt(error.pos[0]), error.message.replace(/: .*/s, ""));
  const isEmpty = !contents || (isScalar(contents) && textOf(contents) === "");
  if (!isEmpty && !isMap(contents)) {
    throw configError(path, lineAt(contents.range?.[0]), 'expected lines of the form "key: value"');
  }
  const entries: Parsed["entries"] = new Map();
  for (const { key, value } of isMap(contents) ? contents.items : []) {
    const name = canonicalKey(String(key));
    const line = lineAt((key as Node | null)?.range?.[0]);
    if (entries.has(name)) throw configError(path, line, `${name} is set twice`);
    entries.set(name, { key, line, value: textOf(value) });
  }
  return { document, entries, isEmpty };
}

/** Sets one key, and keeps the file's comments, order, line endings and symlink. */
export async function writeConfigValue(
  path: string,
  name: string,
  value: string,
): Promise<void> {
  const isPresent = exists(path);
  const text = isPresent ? readConfigText(path) : "";
  if (text.includes("\ufffd")) {
    throw configError(path, text.split("\ufffd")[0]!.split("\n").length, "this is not UTF-8 text");
  }
  const { document, entries, isEmpty } = parse(path, text);
  let edited: string;
  if (isEmpty) {
    const kept = hasOnlyComments(text) ? text : text.replace(/^[ \t]*[^\s#].*/gm, "");
    edited = (kept.trim() && `${kept.trimEnd()}\n`) +
      stringify({ [name]: value }, { schema: "failsafe" });
  } else {
    document.set(entries.get(name)?.key ?? name, value);
    edited = document.toString({ lineWidth: 0 });
  }
  const withEndings = edited.replace(/\r?\n/g, text.includes("\r\n") ? "\r\n" : "\n");
  await writePrivateFile(isPresent ? Deno.realPathSync(path) : path, withEndings);
}
