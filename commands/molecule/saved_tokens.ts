/** Keeps the saved workspace tokens in step with creation and deletion. */

import type {
  CreatedWorkspace,
  DeleteOptions,
  Deletion,
  NewWorkspace,
} from "../../lib/platform/types.ts";
import { messageOf } from "../../lib/system/errors.ts";
import { shellWord } from "./output/shell.ts";
import type { Session } from "./session.ts";

/** The extra fields are present only for an external workspace. */
export interface SavedWorkspace extends CreatedWorkspace {
  /** The command that connects an agent to it. */
  connect?: string;
  tokenFile?: string;
  /** Why the token could not be saved. The workspace exists all the same. */
  saveError?: string;
}

/** Repeats whatever this command's flags chose. */
function connectLine({ settings, apiUrl, file }: Session, id: string): string {
  const words = ["molecule", "connect", id];
  if (settings.api_url.source === "flag") words.push("--api-url", apiUrl);
  if (file?.isNamed) words.push("--config", file.path);
  return words.map(shellWord).join(" ");
}

export async function createAndSave(
  session: Session,
  fields: NewWorkspace,
  signal?: AbortSignal,
): Promise<SavedWorkspace> {
  const created = await session.client().createWorkspace(fields, { signal });
  const { token, workspace: { id, name } } = created;
  if (!token) return created;
  const saved = await session.credentials.save({ token, name }, id)
    .then((tokenFile) => ({ tokenFile }), (error) => ({ saveError: messageOf(error) }));
  return { ...created, ...saved, connect: connectLine(session, id) };
}

export async function deleteAndForget(
  session: Session,
  idOrName: string,
  options: DeleteOptions,
): Promise<Deletion> {
  const deletion = await session.client().deleteWorkspace(idOrName, options);
  try {
    for (const id of [deletion.id, ...deletion.descendants]) session.credentials.remove(id);
  } catch (error) {
    deletion.warning ??= `${messageOf(error)}. The token in it no longer works`;
  }
  return deletion;
}
