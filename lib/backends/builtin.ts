import { Agent } from "../runtime/agent.ts";
import { findTemplate } from "../runtime/template.ts";
import { parseDuration } from "../system/time.ts";
import { accessOption, chosenDirectory } from "./access.ts";
import type { Backend, BackendHost } from "./backend.ts";
import { parsedOption, readOptions, textOption } from "./options.ts";

/** The agent of `molecule runtime`. Its template is in its working directory, unless one is named. */
export function createBuiltinBackend(options: Record<string, string>, host: BackendHost): Backend {
  const { template, timeout, ...rest } = readOptions("builtin", options, {
    access: accessOption,
    dir: textOption,
    template: textOption,
    model: textOption,
    timeout: parsedOption((text) => parseDuration(text, "")).optional(),
  });
  return new Agent(host, {
    ...rest,
    timeoutMs: timeout,
    template: findTemplate(host.env, host.cwd, {
      named: template,
      otherwise: chosenDirectory(host, rest.dir),
    }),
  });
}
