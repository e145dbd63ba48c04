/** Senders, readers and writers that ask too much at once. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { sleep } from "../../../../lib/system/time.ts";
import { type Campaign, stopCleanly, whileRunning } from "../campaign.ts";
import { diskMegabytes } from "../usage.ts";

/** The backlog is half as large again as the heap. */
const LARGE = { senders: 24, bytes: 2 ** 23, heapMegabytes: 128 };
/** How often the backlog may be fetched: by each of two runs, and by their sweeps for late rows. */
const MAX_FETCHES = 5;
const PIPE_BYTES = 2 ** 16;
const WRITERS = 20;

export async function largeMessagesStayCheap(campaign: Campaign): Promise<void> {
  const { platform } = campaign;
  const me = platform.createWorkspace();
  let fetched = 0;
  using counter = countingProxy(platform.url, (bytes) => fetched += bytes);
  const options = {
    agent: "wc -c",
    env: { MOLECULE_API_URL: counter.url },
    heapMegabytes: LARGE.heapMegabytes,
  };
  const text = "x".repeat(LARGE.bytes);
  const senders = Array.from({ length: LARGE.senders }, () => platform.createWorkspace().id);
  for (const [n, from] of senders.entries()) {
    const createdAt = new Date(Date.now() - (LARGE.senders - n) * 10_000);
    platform.storeMessage(me.id, text, { from, createdAt, lateMs: 0 });
  }
  const answered = () => senders.filter((id) => platform.messages(id).length).length;

  const first = campaign.connect(me, options);
  await whileRunning(first, () => first.stdout.includes('"received"'));
  await campaign.cutOff(first, 1500);
  const bridge = await campaign.connected(me, options);
  await whileRunning(bridge, () => answered() === LARGE.senders);
  await whileRunning(bridge, async () => await diskMegabytes(campaign.journalOf(me)) < 5);
  await stopCleanly(bridge);
  platform.pruneRows(me.id);

  for (const id of senders) {
    assert.deepEqual(platform.messages(id).map(({ text }) => parseInt(text)), [LARGE.bytes]);
  }
  const fetches = fetched / LARGE.senders / LARGE.bytes;
  assert.ok(fetches >= 1 && fetches < MAX_FETCHES, `The backlog was fetched ${fetches} times`);
}

/** Passes connections on to `target`, and reports the bytes that come back. */
function countingProxy(
  target: string,
  onBytes: (count: number) => void,
): { url: string } & Disposable {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const pass = async (accepted: Deno.Conn) => {
    using near = accepted;
    using far = await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(target).port) });
    const counting = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        onBytes(chunk.length);
        stream.enqueue(chunk);
      },
    });
    await Promise.any([
      near.readable.pipeTo(far.writable),
      far.readable.pipeThrough(counting).pipeTo(near.writable),
    ]);
  };
  (async () => {
    // Connections break all the time here.
    for await (const connection of listener) pass(connection).catch(() => {});
  })();
  return {
    url: `http://127.0.0.1:${listener.addr.port}`,
    [Symbol.dispose]: () => listener.close(),
  };
}

/** The log and the trace go to a pipe that is full from the start, and that nobody reads. */
export async function unreadLogStopsNothing(campaign: Campaign): Promise<void> {
  const { platform } = campaign;
  const me = platform.createWorkspace();
  const prelude = `mkfifo ${me.id}; exec 1<>${me.id} 2>&1; head -c ${PIPE_BYTES} /dev/zero`;
  const bridge = campaign.connect(me, { prelude, flags: ["--verbose"] });
  const texts = Array.from({ length: 20 }, (_, n) => `message ${n}`);
  for (const text of texts) platform.storeMessage(me.id, text, { lateMs: 0 });
  await whileRunning(bridge, () => platform.notifies(me.id).length >= texts.length);
  await stopCleanly(bridge);
  assert.deepEqual(platform.notifies(me.id).map(({ text }) => text), texts);
}

/** Each key has one writer that finishes. The others write one more key, and some are killed. */
export async function parallelSettingsAllStay(campaign: Campaign): Promise<void> {
  const { box, random } = campaign;
  const path = join(box.tmp, `${crypto.randomUUID()}.yaml`);
  Deno.writeTextFileSync(path, "# Kept\n");
  const settings = {
    org_id: "o",
    verbose: "false",
    runtime_url: "http://r.invalid",
    output: "yaml",
  };
  const set = (...pair: string[]) =>
    campaign.molecule(["--config", path, "config", "set", ...pair]);
  const kept = Object.entries(settings).map((pair) => set(...pair));
  const others = Array.from({ length: WRITERS - kept.length }, async (_, n) => {
    const writer = set("api_url", `http://127.0.0.1:${n + 1}`);
    if (n % 2) await sleep(random() * 1500).then(() => writer.stop("SIGKILL"));
    else kept.push(writer);
  });
  await Promise.all(others);
  for (const { code, stderr } of await Promise.all(kept.map(({ finished }) => finished))) {
    assert.equal(code, 0, stderr);
  }
  const lines = Deno.readTextFileSync(path).trim().split("\n");
  const keys = lines.map((line) => line.split(":")[0]).sort();
  assert.deepEqual(keys, ["# Kept", "api_url", ...Object.keys(settings)].sort());
}
