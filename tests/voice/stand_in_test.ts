import assert from "node:assert/strict";
import { openStandIn } from "../../commands/molty/voice/stand_in.ts";
import type { MolkitError } from "../../lib/system/errors.ts";
import { deviceStandIn } from "../../lib/voice/stand_in.ts";
import { Sandbox } from "../support/sandbox.ts";
import { until } from "../support/waiting.ts";
import { directRig, relayRig } from "./cast.ts";

function troubles() {
  const codes: string[] = [];
  return Object.assign(({ code }: MolkitError) => void codes.push(code), { codes });
}

Deno.test("it looks busy, speaks in order, and gives the face back when idle", async () => {
  await using rig = await directRig();
  const { sim, device } = rig;
  await device.mood({ mood: "happy" });
  const onTrouble = troubles();
  await using standIn = deviceStandIn(device, onTrouble);
  standIn.busy(true);
  await until(() => sim.screen.mood === "thinking");
  standIn.speak("First.");
  standIn.speak("🎉");
  standIn.speak("Second.");
  await until(() => sim.clips.length === 2 && sim.screen.mood === "thinking");
  standIn.busy(false);
  await until(() => sim.screen.mood === "happy");
  assert.deepEqual([rig.said, onTrouble.codes], [["First.", "Second."], []]);
});

Deno.test("disposal restores the face, and later calls do nothing", async () => {
  await using rig = await directRig();
  const standIn = deviceStandIn(rig.device, troubles());
  standIn.busy(true);
  await until(() => rig.sim.screen.mood === "thinking");
  await standIn[Symbol.asyncDispose]();
  standIn.speak("Too late.");
  await standIn[Symbol.asyncDispose]();
  assert.deepEqual([rig.sim.screen.mood, rig.said], ["idle", []]);
});

Deno.test("the backlog keeps the newest answers, and a long one is cut at a sentence", async () => {
  await using rig = await directRig();
  const onTrouble = troubles();
  await using standIn = deviceStandIn(rig.device, onTrouble);
  for (let number = 1; number <= 10_000; number++) standIn.speak(`Answer ${number}.`);
  await until(() => rig.sim.clips.length === 5);
  assert.deepEqual([rig.said.splice(0)[0], onTrouble.codes], ["Answer 9996.", ["backlog"]]);
  standIn.speak("This sentence has forty letters in all. ".repeat(100_000));
  await until(() => rig.said.at(-1) === "The rest is in the chat.");
  assert.equal(rig.said.length, 51);
});

Deno.test("a missing device is reported once, and used when it is back", async () => {
  await using rig = await directRig();
  await rig.sim.goDown();
  const onTrouble = troubles();
  await using standIn = deviceStandIn(rig.device, (error) => {
    onTrouble(error);
    throw new Error("a faulty callback");
  });
  standIn.busy(true);
  standIn.speak("Lost.");
  standIn.speak("Lost too.");
  await until(() => rig.said.length === 2);
  await rig.sim.comeBack();
  standIn.speak("Heard.");
  await until(() => rig.sim.clips.length);
  assert.deepEqual(onTrouble.codes, ["unreachable"]);
});

Deno.test("molty's variables choose the device, and bad ones are only reported", async () => {
  await using sandbox = new Sandbox();
  await using rig = await relayRig();
  const { relay, device_id, agent_token } = rig.relay.link;
  const env = { HOME: sandbox.home, MOLTY_RELAY: relay, MOLTY_DEVICE: device_id };
  const onTrouble = troubles();
  await using standIn = await openStandIn({ env: { ...env, MOLTY_TOKEN: agent_token } }, onTrouble);
  standIn.speak("Hello.");
  await until(() => rig.answers()[0]?.text === "Hello.");
  await using broken = await openStandIn({ env: { ...env, MOLTY_RELAY: "nowhere" } }, onTrouble);
  broken.speak("Hello?");
  await until(() => onTrouble.codes.includes("usage"));
});
