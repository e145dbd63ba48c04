import type { SimScreen } from "./types.ts";

export type Fields = Record<string, unknown>;

/** What a firmware family draws, and how it takes orders. Text is a byte string throughout. */
export interface Creatures {
  readonly current: string;
  readonly available: readonly string[];
  select(name: string): void;
  state(): Fields;
  /** False if any value was bad. */
  patch(patch: Fields): boolean;
  /** False if the current creature takes no text. */
  loadText(text: string): boolean;
  /** Draws a frame. */
  draw(now: number): SimScreen;
}

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The JSON object in `text`, or `undefined`. */
export function parseObject(text: string): Fields | undefined {
  try {
    return [JSON.parse(text)].find(isObject);
  } catch {
    return undefined;
  }
}

export function clamp(value: number, min: number, max: number): number {
  return Math.min(max, Math.max(min, value));
}
