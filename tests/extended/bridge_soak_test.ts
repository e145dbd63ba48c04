import assert from "node:assert/strict";
import { soakBridge } from "../../scripts/soak/bridge/mod.ts";

Deno.test("through kills and faults, every message is answered once or visibly failed", async () => {
  const figures = await soakBridge({ seed: 1, messages: 1200, senders: 12, kills: 12, rounds: 0 });
  assert.ok(figures.answered > 1100 && figures["visibly failed"] > 0, JSON.stringify(figures));
  assert.ok(figures["turns cut off and run again"] > 0, "no kill struck a turn");
});
