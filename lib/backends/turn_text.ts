import type { Turn } from "./backend.ts";

/** A sender declares the type, so only what looks like one is repeated to the agent. */
const MIME_TYPE = /^[\w.+-]{1,64}\/[\w.+-]{1,128}/;

/** The sender's words, followed by where the agent finds the files that came with them. */
export function turnText({ text, attachments = [] }: Turn): string {
  if (!attachments.length) return text;
  const lines = attachments.map(({ path, mimeType = "" }) => {
    const type = MIME_TYPE.exec(mimeType)?.[0];
    return type ? `- ${path} (${type})` : `- ${path}`;
  });
  return `${text ? `${text}\n\n` : ""}Attached files:\n${lines.join("\n")}`;
}
