import { listNamed } from "../../../lib/platform/names.ts";
import type { Workspace } from "../../../lib/platform/types.ts";
import { excerpt } from "../../../lib/system/text.ts";
import { onAbort } from "../../../lib/system/time.ts";
import { details } from "../output/table.ts";
import { confirm } from "../prompt.ts";
import { createAndSave, deleteAndForget } from "../saved_tokens.ts";
import type { Session } from "../session.ts";
import { workspaceYaml } from "./yaml_keys.ts";

interface CreateFlags {
  name: string;
  role?: string;
  runtime?: string;
  model?: string;
  template?: string;
  parentId?: string;
  workspaceDir?: string;
  tier?: number;
  showToken?: boolean;
}

export async function list(session: Session): Promise<void> {
  const all = await session.waiting("Listing workspaces", session.client().listWorkspaces());
  const readable = () =>
    session.table(
      ["ID", "NAME", "STATUS", "ROLE", "RUNTIME", "CREATED AT"],
      all.map((
        each,
      ) => [each.id, each.name, each.status, each.role, each.runtime, each.created_at]),
      "No workspaces found.",
    );
  await session.print(all, readable, () => all.map(workspaceYaml));
}

export async function inspect(session: Session, idOrName: string): Promise<void> {
  const known = session.adminKey ? idOrName : await session.workspaceId(idOrName);
  const workspace = await session.waiting("Looking it up", session.client().getWorkspace(known));
  const { canvas } = workspace;
  const readable = () =>
    details({
      ID: workspace.id,
      Name: workspace.name,
      Status: workspace.status,
      Role: workspace.role,
      Runtime: workspace.runtime,
      Tier: workspace.tier,
      ParentID: workspace.parent_id,
      WorkspaceDir: workspace.workspace_dir,
      CreatedAt: workspace.created_at,
      Canvas: canvas && `(${Math.round(canvas.x)}, ${Math.round(canvas.y)})`,
    });
  await session.print(workspace, readable, () => workspaceYaml(workspace));
}

export async function create(session: Session, flags: CreateFlags): Promise<void> {
  const { parentId: parent_id, workspaceDir: workspace_dir, showToken, ...fields } = flags;
  // Once the request has left, dying of a signal could lose the only copy of the token.
  const { stop, force } = session.context.interrupts();
  using _ = onAbort(stop, () => session.note("Finishing first. Ctrl-C again gives up"));
  const { workspace, token, tokenFile: token_file, saveError, connect } = await session.waiting(
    "Creating the workspace",
    createAndSave(session, { ...fields, parent_id, workspace_dir }, force),
  );
  if (saveError) {
    session.note(`${saveError}\nThe token is not saved. Keep it, for MOLECULE_WORKSPACE_TOKEN`);
  }
  const auth_token = showToken || saveError ? token : undefined;
  const extras = { token_file, auth_token, connect };
  const readable = () =>
    session.words(
      [
        `Workspace created: ${excerpt(workspace.name, 300)} (${workspace.id})`,
        token_file && `Its token is saved in ${token_file}`,
        auth_token && `Token: ${auth_token}`,
        connect && `\nConnect an agent with:\n  ${connect}`,
      ].filter(Boolean).join("\n"),
    );
  const forYaml = () => ({ ...workspaceYaml(workspace), ...extras });
  await session.print({ ...workspace, ...extras }, readable, forYaml);
}

export async function remove(
  session: Session,
  idOrName: string,
  { recursive, yes }: { recursive?: boolean; yes?: boolean },
): Promise<void> {
  const { context, progress } = session;
  const ask = ({ id, name }: Workspace, below: Workspace[]) => {
    const also = below.length ? ` and the ${below.length} below it:${listNamed(below)}\n` : " ";
    const question = `Delete "${excerpt(name, 80)}" (${id})${also}for good?`;
    return progress.paused(() => confirm(context, question));
  };
  const isAttended = !yes && context.stdin.isTerminal() && context.stderr.isTerminal;
  const deletion = await session.waiting(
    "Deleting",
    deleteAndForget(session, idOrName, {
      recursive,
      confirm: isAttended ? ask : undefined,
    }),
  );
  const { id, descendants, warning } = deletion;
  const also = descendants.length ? ` So were the ${descendants.length} below it.` : "";
  await session.print(deletion, () => session.words(`Workspace "${id}" deleted.${also}`));
  if (warning) session.note(warning);
}

export async function restart(session: Session, idOrName: string): Promise<void> {
  const { client, workspace } = await session.clientFor(idOrName);
  const result = await session.waiting("Restarting", client.restartWorkspace(workspace));
  await session.print(result, () =>
    session.words(
      result.restarted
        ? `Restart triggered for workspace "${result.id}".`
        : `Nothing was restarted: workspace "${result.id}" is external. ` +
          "Restart its agent where that runs.",
    ));
}
