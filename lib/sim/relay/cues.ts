import { ACTS, MOODS } from "../device/fluid.ts";
import { Failure } from "./failure.ts";

const MAX_CUES = 16;

export interface Script {
  text: string;
  cues: string[];
  /** The text in the pieces that are synthesised, each with the cues performed as it starts. */
  pieces: { text: string; cues: string[] }[];
}

/** Takes the cues out of spoken text. An unknown one vanishes, and `\[` is a real bracket. */
export function parseScript(source: string): Script {
  const stretches = [{ text: "", cues: [] as string[] }];
  let count = 0;
  for (const [token, escaped, cue] of source.matchAll(/\\([[\]])|\[([^[\]]*)\]|[^]/g)) {
    if (cue === undefined) {
      stretches.at(-1)!.text += escaped ?? token;
      continue;
    }
    if (++count > MAX_CUES) throw new Failure("invalid_args", `at most ${MAX_CUES} cues`);
    const name = cue.trim().toLowerCase();
    if (MOODS.includes(name) || ACTS.includes(name)) stretches.push({ text: "", cues: [name] });
  }
  const tidy = (text: string) => text.replace(/\s+/g, " ").trim();
  const text = tidy(stretches.map((stretch) => stretch.text).join(""));
  if (!text) throw new Failure("invalid_args", "the text has nothing to say besides cues");
  const pieces = stretches.flatMap((stretch) =>
    tidy(stretch.text).split(/(?<=[.!?]) /)
      .map((text, index) => ({ text, cues: index ? [] : stretch.cues }))
  );
  return { text, cues: stretches.flatMap(({ cues }) => cues), pieces };
}
