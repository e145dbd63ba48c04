import { resolveSettings } from "../../../lib/platform/settings.ts";
import { findTemplate, type Template } from "../../../lib/runtime/template.ts";
import type { Context } from "../../context.ts";
import { type Format, Printer } from "../output/printer.ts";
import type { GlobalFlags } from "../session.ts";

export interface RuntimeFlags extends GlobalFlags {
  template?: string;
}

export interface RuntimeSession {
  out: Printer;
  template: Template;
  /** Set by `-v`. */
  trace?: (line: string) => void;
}

/** The runtime takes its settings from flags and the environment, never from `molecule.yaml`. */
export async function openRuntime(context: Context, flags: RuntimeFlags): Promise<RuntimeSession> {
  const given = { output: flags.output, verbose: flags.verbose ? "true" : undefined };
  const { output, verbose } = await resolveSettings(given, context.env, undefined);
  const out = new Printer(output.value as Format, context);
  return {
    out,
    template: findTemplate(context.env, context.cwd, { named: flags.template }),
    trace: verbose.value === "true" ? (line) => out.note(line) : undefined,
  };
}
