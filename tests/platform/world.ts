import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { PlatformClient } from "../../lib/platform/platform_client.ts";
import { startPlatformSim } from "../../lib/sim/platform/mod.ts";
import { listen } from "../../lib/system/listen.ts";
import { Sandbox } from "../support/sandbox.ts";

/** A simulated platform, a client for it, and a sandbox in which `molecule` is its admin. */
export class World {
  #cleanup = new AsyncDisposableStack();

  constructor(options = {}) {
    const { orgId } = options;
    this.sim = this.#cleanup.use(startPlatformSim({ rateLimit: false, devMode: true, ...options }));
    const { url, adminToken } = this.sim;
    this.client = new PlatformClient({ apiUrl: url, token: adminToken, orgId });
    const env = { MOLECULE_API_URL: url, MOLECULE_API_KEY: adminToken };
    this.box = this.#cleanup.use(new Sandbox(env));
  }

  add(name, options = {}) {
    return this.sim.createWorkspace({ name, ...options });
  }

  /** A push-mode workspace whose agent is `handler(request body)`. */
  addPushAgent(name, handler) {
    const agent = this.#cleanup.use(listen(async (request) => handler(await request.json())));
    return this.add(name, { url: `${agent.url}/a2a` });
  }

  clientAs({ id, token }) {
    return new PlatformClient({ apiUrl: this.sim.url, workspaceId: id, token });
  }

  async post({ token }, path, body) {
    const headers = { authorization: `Bearer ${token}` };
    const init = { method: "POST", headers, body: JSON.stringify(body) };
    const response = await fetch(this.sim.url + path, init);
    assert.ok(response.ok, await response.text());
  }

  notify(workspace, message) {
    return this.post(workspace, `/workspaces/${workspace.id}/notify`, { message });
  }

  run(args, options) {
    return this.box.run("molecule", args, options);
  }

  /** The stdout of a command that must succeed. */
  async out(args, options) {
    const { code, stdout, stderr } = await this.run(args, options);
    assert.equal(code, 0, stderr);
    return stdout;
  }

  async json(args, options) {
    return JSON.parse(await this.out([...args, "-o", "json"], options));
  }

  async fails(args, status, pattern, options) {
    const { code, stdout, stderr } = await this.run(args, options);
    assert.deepEqual([code, stdout], [status, ""], stderr);
    assert.match(stderr, pattern);
    return stderr;
  }

  /** Writes a file under the sandbox's root, such as `work/molecule.yaml`. */
  write(relative, content) {
    const path = join(this.box.root, relative);
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.writeFileSync(
      path,
      typeof content === "string" ? new TextEncoder().encode(content) : content,
    );
    return path;
  }

  [Symbol.asyncDispose]() {
    return this.#cleanup.disposeAsync();
  }
}

export const NO_KEY = { env: { MOLECULE_API_KEY: "" } };
export const NO_URL = { env: { MOLECULE_API_URL: "" } };

export function answer(text) {
  const result = { kind: "message", role: "agent", parts: [{ kind: "text", text }] };
  return Response.json({ jsonrpc: "2.0", id: "1", result });
}
