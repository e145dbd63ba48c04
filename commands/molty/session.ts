/** From the global flags to a device and its speech engines, and from a result to the output. */

import type { Device } from "../../lib/device/device.ts";
import { usableLockDirectory } from "../../lib/device/lock_directory.ts";
import { type DeviceOptions, openDevice } from "../../lib/device/open.ts";
import { resolveTarget, type Selection } from "../../lib/device/target.ts";
import {
  commandStt,
  commandTts,
  installedTts,
  type Stt,
  type Tts,
} from "../../lib/speech/engines.ts";
import type { Environment } from "../../lib/system/environment.ts";
import { MolkitError } from "../../lib/system/errors.ts";
import { terminalSafeJson } from "../../lib/system/text.ts";
import { deadline, formatDuration } from "../../lib/system/time.ts";
import type { Context } from "../context.ts";

/** What `command.optsWithGlobals()` holds for every command of `molty`. */
export interface GlobalFlags extends Selection {
  json?: boolean;
  ttsCmd?: string;
  sttCmd?: string;
  /** In milliseconds. */
  timeout?: number;
}

/** Aborts on Ctrl-C or SIGTERM, and with a `timeout` error when `--timeout` has passed. */
export function runSignal({ timeout }: GlobalFlags, context: Context): AbortSignal {
  const { stop } = context.interrupts();
  if (timeout === undefined) return stop;
  const late = () => new MolkitError("timeout", `Timed out after ${formatDuration(timeout)}`);
  return deadline(timeout, late, stop).signal;
}

export function speechEngines(flags: GlobalFlags, env: Environment): { tts: Tts; stt?: Stt } {
  const ttsCmd = flags.ttsCmd || env.MOLTY_TTS_CMD;
  const sttCmd = flags.sttCmd || env.MOLTY_STT_CMD;
  return {
    tts: ttsCmd ? commandTts(ttsCmd, env) : installedTts(env),
    stt: sttCmd ? commandStt(sttCmd, env) : undefined,
  };
}

/**
 * The device that the flags, variables and saved link select, with the chosen speech engines. It
 * contacts nothing, and once it returns only recordings and engines need write permission.
 */
export function deviceFor(
  flags: GlobalFlags,
  context: Pick<Context, "env">,
  overrides: DeviceOptions = {},
): Promise<Device> {
  const { env } = context;
  return openDevice({
    ...resolveTarget(flags, env),
    lockDirectory: usableLockDirectory(env),
    ...speechEngines(flags, env),
    ...overrides,
  });
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1);
  return Object.fromEntries(entries.map(([key, item]) => [key, withSortedKeys(item)]));
}

/** Prints one object with sorted keys: on one line with `--json`, otherwise indented. */
export function printResult(result: object, { json }: GlobalFlags, { stdout }: Context): void {
  stdout.write(`${terminalSafeJson(withSortedKeys(result), json ? undefined : 2)}\n`);
}
