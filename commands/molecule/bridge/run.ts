import { runBridge } from "../../../lib/bridge/bridge.ts";
import type { BridgeOptions } from "../../../lib/bridge/options.ts";
import type { Context } from "../../context.ts";
import { eventLogger } from "./log.ts";

/** Runs a bridge in the foreground: it logs in `format`, and Ctrl-C stops it. */
export function runBridgeCommand(
  context: Context,
  format: string,
  options: Omit<BridgeOptions, "signal" | "forceSignal">,
): Promise<void> {
  const { stop, force } = context.interrupts();
  const log = eventLogger(context, format);
  return runBridge({
    ...options,
    signal: stop,
    forceSignal: force,
    onEvent(event) {
      log(event);
      options.onEvent?.(event);
    },
  });
}
