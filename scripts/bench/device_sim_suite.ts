/** What the simulators add to the other suites' figures, beside a server that does nothing. */

import { firmwareWav } from "../../lib/sim/device/firmware_wav.ts";
import { startRelaySim } from "../../lib/sim/relay/mod.ts";
import { listen } from "../../lib/system/listen.ts";
import { medianMs, type Result } from "./measure.ts";

export default async function* (): AsyncGenerator<Result> {
  await using sim = await startRelaySim({ timeScale: 0 });
  await using bare = listen(async (request) => Response.json((await request.bytes()).length));
  const { device, link } = sim;
  const clip = (seconds: number) =>
    new Uint8Array(firmwareWav({ samples: new Int16Array(seconds * 16_000), rate: 16_000 }));
  const headers = { authorization: `Bearer ${link.agent_token}` };
  const command = JSON.stringify({ name: "mood", args: { mood: "happy" } });
  const cases: [measure: string, origin: string, path: string, body: BodyInit][] = [
    ["Simulated device: a mood", device.url, "/api/creature/state", '{"mood":"happy"}'],
    ["Simulated device: an 8 s clip", device.url, "/api/audio/play_wav", clip(8)],
    ["Simulated device: an 80 s clip", device.url, "/api/audio/play_wav", clip(80)],
    ["Simulated relay: a mood", sim.url, `/v1/devices/${link.device_id}/cmd`, command],
  ];
  for (const [measure, origin, path, body] of cases) {
    const time = (origin: string) =>
      medianMs(
        200,
        async () => (await fetch(origin + path, { method: "POST", headers, body })).bytes(),
      );
    yield { measure, unit: "ms", ours: await time(origin), baseline: await time(bare.url) };
  }
}
