import type * as z from "zod";
import { usageError } from "./errors.ts";

/** Checks a caller's arguments, and reports every fault by name in one `usage` error. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  label: (name: string) => string = (name) => name,
): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw usageError(
    result.error.issues
      .map(({ path, message }) => path.length ? `${label(path.join("."))}: ${message}` : message)
      .join("; "),
  );
}
