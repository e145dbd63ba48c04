import { hasCode, MolkitError } from "../system/errors.ts";
import { type HttpReply, jsonOf } from "../system/http.ts";
import { excerpt } from "../system/text.ts";
import { isOverBudget } from "./rate_limit.ts";

const CODES: Record<number, string> = {
  401: "unauthorized",
  402: "over_budget",
  403: "forbidden",
  404: "not_found",
  408: "unavailable",
  409: "conflict",
  410: "gone",
  413: "too_large",
  429: "unavailable",
};

function codeOf(reply: HttpReply): string {
  const { status } = reply;
  if (isOverBudget(reply)) return "rate_limited";
  if (status < 400) return "redirect";
  return CODES[status] ?? (status < 500 ? "bad_request" : "unavailable");
}

/** The platform answered, with a refusal. */
export class PlatformError extends MolkitError {
  /** The HTTP status. */
  readonly status: number;
  /** The JSON object that came with it, or an empty one. */
  readonly body: Record<string, unknown>;

  /** Describes the refusal `reply`. `request` names what was asked, such as `GET /health`. */
  constructor(request: string, reply: HttpReply) {
    const { status } = reply;
    const body: Record<string, unknown> = { ...jsonOf(reply) as object };
    const reason = [body.error, body.message].find((each) => typeof each === "string");
    super(
      codeOf(reply),
      `The platform answered ${status} to ${request}${reason ? `: ${excerpt(reason, 300)}` : ""}`,
      { hint: hintFor(request, reply, body), details: { status } },
    );
    this.status = status;
    this.body = body;
  }
}

function hintFor(
  request: string,
  { status, headers, bytes }: HttpReply,
  body: Record<string, unknown>,
) {
  if (status < 400) {
    const target = URL.parse(headers.get("location") ?? "")?.origin ?? "another address";
    return `It redirects to ${target}. Credentials never follow a redirect, so pass that as --api-url`;
  }
  if (body.code === "TENANT_ORG_HEADER_REQUIRED" || (status === 404 && !bytes.length)) {
    return "A hosted platform needs the right organisation id in MOLECULE_ORG_ID";
  }
  if (status === 404 && !body.error) return "Check that --api-url names a Molecule platform";
  if (status === 502 && request.endsWith("/a2a")) {
    return "Check that its agent is running, and that the platform can reach the agent's URL";
  }
  return typeof body.hint === "string" ? excerpt(body.hint, 300) : undefined;
}

/** True for a failure that may pass by itself. The request may still have taken effect. */
export function isTransient(error: unknown): error is MolkitError {
  return hasCode(error, "unavailable", "rate_limited", "unreachable", "connection_lost", "timeout");
}

/** A proxy in front of the platform gave up waiting (524 is Cloudflare's word). The turn goes on. */
export function isProxyTimeout(error: unknown): boolean {
  return error instanceof PlatformError && [504, 524].includes(error.status);
}
