import { type BackendFlags, backendOptions } from "../../backend_flags.ts";

/** `mock` and `builtin` run inside this process, and `builtin` has a shell only at full access. */
export function startsPrograms(flags: BackendFlags): boolean {
  const plain = (text = "") => text.trim().toLowerCase();
  const name = plain(flags.backend);
  if (name !== "builtin") return name !== "mock";
  return Object.entries(backendOptions(flags))
    .some(([key, value]) => plain(key) === "access" && plain(value) === "full");
}
