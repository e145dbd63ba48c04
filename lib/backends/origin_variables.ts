import { excerpt } from "../system/text.ts";
import type { Turn } from "./backend.ts";

/** The variables of `pass_meta`. A sender picks some values, which must not stop a spawn. */
export function originVariables({ origin }: Turn): Record<string, string> {
  const clean = (value = "") => excerpt(value, 256);
  return {
    MOLECULE_WORKSPACE_ID: clean(origin?.workspaceId),
    MOLECULE_CALLER_ID: clean(origin?.callerId),
    MOLECULE_MESSAGE_ID: clean(origin?.messageId),
    MOLECULE_TASK_ID: clean(origin?.taskId),
    MOLECULE_METHOD: clean(origin?.method),
  };
}
