import { dirname, join } from "node:path";
import { toolServer } from "../../lib/tools/tool_server.ts";
import { Team } from "../bridge/team.ts";
import { programCommand } from "../support/sandbox.ts";
import { connect, serverCommand } from "./clients.ts";

/** A team whose workspaces are reached through `molecule mcp`. */
export class Office extends Team {
  /** A server with these flags and variables, and the platform's address. */
  serve(env: Record<string, string>, ...args: string[]) {
    const command = serverCommand("molecule", args);
    return connect(this.box, { ...command, env: { MOLECULE_API_URL: this.platform.url, ...env } });
  }

  asAdmin() {
    return this.serve({ MOLECULE_API_KEY: this.platform.adminToken });
  }

  /** The server as `connect` has an agent start it. */
  asAgent({ env = {}, directory = this.box.cwd, workspace = this.me } = {}) {
    const server = toolServer({
      apiUrl: this.platform.url,
      workspaceId: workspace.id,
      token: workspace.token,
      molecule: programCommand("molecule"),
    }, directory);
    return connect(this.box, { ...server, env: { ...env, ...server.env } });
  }

  async login() {
    const { code, stderr } = await this.molecule(["login"], { input: this.platform.adminToken })
      .finished;
    if (code) throw new Error(stderr);
  }

  /** Writes a file, by its path from the working directory. */
  write(name: string, content = "ordinary") {
    const path = join(this.box.cwd, name);
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.writeTextFileSync(path, content);
    return path;
  }
}
