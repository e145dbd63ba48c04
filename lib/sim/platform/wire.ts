/** The server's conventions for ids, times and errors. */

import { Buffer } from "node:buffer";
import type { SimJson } from "./types.ts";

/** Ends a request with an error status. */
export class Refusal extends Error {
  readonly body: SimJson;

  constructor(readonly status: number, error: string, extra: SimJson = {}) {
    super(error);
    this.body = { error, ...extra };
  }
}

export function json(body: unknown, status = 200): Response {
  return new Response(JSON.stringify(body), {
    status,
    headers: { "content-type": "application/json; charset=utf-8" },
  });
}

export function parseObject(text: string): SimJson {
  try {
    const value = JSON.parse(text);
    if (value && typeof value === "object" && !Array.isArray(value)) return value;
  } catch { /* Refused below. */ }
  throw new Refusal(400, "invalid request body");
}

export function isUuid(text: unknown): text is string {
  return typeof text === "string" && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
}

export function newToken(): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("base64url");
}

/** RFC 3339 as Go prints it: trailing zeros are dropped. */
export function formatMicros(micros: number): string {
  const seconds = new Date(Math.floor(micros / 1000)).toISOString().slice(0, 19);
  const fraction = `.${String(micros % 1e6).padStart(6, "0")}`.replace(/\.?0*$/, "");
  return `${seconds}${fraction}Z`;
}

/** NaN for anything but RFC 3339. */
export function parseMicros(text: string): number {
  const [, seconds, fraction = "", zone] =
    /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/.exec(text) ?? [];
  return Date.parse(`${seconds}${zone}`) * 1000 + Number(fraction.padEnd(6, "0").slice(0, 6));
}

export function timestamp(): string {
  return formatMicros(Date.now() * 1000);
}

export function textOf(parts: unknown): string {
  return Array.isArray(parts) ? parts.map((part) => part?.text ?? "").join("") : "";
}

/** PostgreSQL refuses U+0000 in JSON, and the server swallows the error. */
export function holdsNul(value: unknown): boolean {
  if (typeof value === "string") return value.includes("\0");
  return typeof value === "object" && value !== null && Object.values(value).some(holdsNul);
}
