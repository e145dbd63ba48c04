import type { Environment } from "../system/environment.ts";
import type { Program } from "../system/process.ts";

/** A file that came with a message, already saved where the agent can read it. */
export interface Attachment {
  /** The absolute path, inside the backend's directory. */
  path: string;
  /** The type that the sender declared. */
  mimeType?: string;
}

/** Where a message came from on the platform. */
export interface TurnOrigin {
  /** The workspace that received it. */
  workspaceId: string;
  /** The sending workspace, or empty for a person. */
  callerId: string;
  /** The id of its activity row. */
  messageId: string;
  /** The A2A task id, or empty. */
  taskId: string;
  /** The A2A method. */
  method: string;
}

/** One message for an agent. */
export interface Turn {
  /** Names the conversation. Two senders never share one, and its turns come one at a time. */
  conversation: string;
  /** The sender's words, which are untrusted. */
  text: string;
  /** Files that came with it. */
  attachments?: Attachment[];
  /** Present when the message came from the platform. */
  origin?: TurnOrigin;
}

/** An agent's final answer. */
export interface Reply {
  /** The whole answer. */
  text: string;
  /** For the operator's log only, such as a command's stderr. */
  diagnostics?: string;
}

/** How one turn is run. */
export interface ReplyOptions {
  /** Interrupts the turn, which then rejects with the signal's reason. */
  signal: AbortSignal;
  /** Receives the answer's words as they come. */
  onText?: (text: string) => void;
}

/** An agent, as the bridge and the voice loop know it. */
export interface Backend extends AsyncDisposable {
  /**
   * Answers one message. A rejection is a failed turn: the sender learns only the error's `code`,
   * and the operator sees its message, hint and `details.stderr`.
   */
  reply(turn: Turn, options: ReplyOptions): Promise<Reply>;
  /** The agent's working directory, where attachments are saved. */
  readonly directory?: string;
  /** Checks the agent and warms it up, so that a missing program is reported before any message. */
  prepare?(signal: AbortSignal): Promise<void>;
  /** Fields for the workspace's agent card, such as `skills`. */
  card?(): Promise<Record<string, unknown>>;
}

/** The workspace that an agent acts for. Backends that take tools give it that workspace's. */
export interface AgentWorkspace {
  /** The platform's base URL. */
  apiUrl: string;
  /** The workspace's id. */
  workspaceId: string;
  /** The workspace's own token. It must reach the tools and never the agent's shell. */
  token: string;
  /** The organisation, on a hosted platform. */
  orgId?: string;
  /** How to start `molecule`, for agents that take their tools from an MCP server. */
  molecule?: Program;
}

/** The world that a built-in backend is handed. */
export interface BackendHost {
  /** The operator's environment. Children get it without molkit's credentials. */
  env: Environment;
  /** The directory that the operator started in. */
  cwd: string;
  /** A private directory for this agent's conversations, created when first needed. */
  stateDirectory: string;
  /** Files and directories that no agent may read, besides molkit's usual ones. */
  privatePaths?: string[];
  /** Asks an agent that keeps its own transcripts to keep none, as for a demo. */
  temporary?: boolean;
  /** Present when the agent stands for a workspace. */
  workspace?: AgentWorkspace;
}
