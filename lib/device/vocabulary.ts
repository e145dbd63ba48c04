/** The device's fixed lists, apart from the schemas so that help and completion load no more. */

/** An expression of the face. `working` looks like `thinking` on firmware that lacks it. */
export type Mood =
  | "idle"
  | "listening"
  | "thinking"
  | "speaking"
  | "happy"
  | "sleepy"
  | "surprised"
  | "working";

export const MOODS: readonly Mood[] = [
  "idle",
  "listening",
  "thinking",
  "speaking",
  "happy",
  "sleepy",
  "surprised",
  "working",
];

export const GESTURES: readonly string[] = [
  "wiggle",
  "nod",
  "shake_head",
  "bounce",
  "peek",
  "glance_left",
  "glance_right",
  "blink",
  "wobble",
  "stretch",
  "look_up",
  "yawn",
  "inspect",
  "paddle",
];

export const MAX_TEXT_BYTES = 16_384;
