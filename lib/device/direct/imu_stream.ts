import { Lifetime } from "../lifetime.ts";
import { Mailbox } from "../mailbox.ts";
import type { DeviceEvent } from "../results.ts";
import type { DeviceHttp } from "./device_http.ts";
import { DeviceSocket } from "./socket.ts";
import type { Turns } from "./turns.ts";

/** Minutes of frames, for a consumer that is slower than the device. */
const BACKLOG = 10_000;

/**
 * IMU frames. Long audio can reboot the device while this socket is open, so it is closed whenever
 * someone waits for a turn. It is read apart from the consumer, who may be that someone.
 */
export async function* imuFrames(
  http: DeviceHttp,
  turns: Turns,
  parent: AbortSignal,
): AsyncGenerator<DeviceEvent> {
  const frames = new Mailbox<DeviceEvent>(BACKLOG);
  const reading = new Lifetime();
  using scope = reading.scope(parent);
  const { signal } = scope;
  const readUntilWanted = async () => {
    await using socket = await DeviceSocket.open(await http.origin(signal), "/ws/imu", signal);
    do {
      const frame = await socket.next(signal);
      if (!(frame instanceof Uint8Array)) frames.push(frame as DeviceEvent);
    } while (!turns.isWanted);
  };
  reading.keep((async () => {
    while (true) await turns.take(readUntilWanted, signal, { shared: true });
  })()).catch((error) => frames.fail(error));
  try {
    while (true) yield await frames.take(signal);
  } finally {
    await reading.end();
  }
}
