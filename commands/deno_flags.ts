/**
 * What both programs are granted, however they are started. `run` cannot be scoped, because ending
 * a child's process group needs all of it. So each command drops what it does not use.
 */
const PERMISSION_FLAGS: readonly string[] = [
  "--no-prompt",
  "--allow-read",
  "--allow-write",
  "--allow-net",
  "--allow-env",
  "--allow-run",
];

/**
 * Left to itself, V8 lets a long-running process fill 250 MB with garbage. The minimum spares each
 * start its first collections.
 */
const HEAP_FLAG =
  "--v8-flags=--min-semi-space-size=4,--max-semi-space-size=4,--heap-growing-percent=10";

/** Without this, Deno prints a warning when a listener watches for its caller hanging up. */
const HANG_UP_FLAG = "--unstable-no-legacy-abort";

export const DENO_FLAGS: readonly string[] = [...PERMISSION_FLAGS, HANG_UP_FLAG, HEAP_FLAG];
