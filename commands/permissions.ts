/**
 * What both programs are granted, however they are started. `run` cannot be scoped, because ending
 * a child's process group needs all of it. So each command drops what it does not use.
 */
export const PERMISSION_FLAGS: readonly string[] = [
  "--no-prompt",
  "--allow-read",
  "--allow-write",
  "--allow-net",
  "--allow-env",
  "--allow-run",
];
