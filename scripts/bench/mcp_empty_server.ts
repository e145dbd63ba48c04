/** The baseline of the MCP suite: the least that the SDK needs to answer `tools/list`. */

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => new McpServer({ name: "empty", version: "1" }, { capabilities: { tools: {} } }));
