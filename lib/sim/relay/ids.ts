import { randomBytes, randomInt } from "node:crypto";

export function randomId(bytes: number): string {
  return randomBytes(bytes).toString("base64url");
}

export function randomCode(length: number, alphabet = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"): string {
  return Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join("");
}
