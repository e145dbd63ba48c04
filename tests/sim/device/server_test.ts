import assert from "node:assert/strict";
import { startDeviceSim } from "../../../lib/sim/device/mod.ts";
import { until } from "../../support/waiting.ts";
import { device, refusal } from "./raw.ts";

const get = (target, extra = "") => `GET ${target} HTTP/1.1\r\nHost: 127.0.0.1\r\n${extra}\r\n`;
const post = (path, header, body) =>
  `POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n${header}\r\n\r\n${body}`;

Deno.test("errors are HTTP 200, apart from the framework's own", async () => {
  await using sim = await device();
  const unknown = await sim.send("/api/nothing");
  assert.deepEqual([unknown.status, await unknown.json()], [200, refusal("not_found")]);
  assert.equal(unknown.headers.get("cache-control"), "no-store");
  assert.deepEqual(await sim.call("/api/creature", "{"), refusal("json_parse"));
  assert.deepEqual(await sim.call("/api/creature", "{}"), refusal("missing_name"));
  assert.deepEqual(await sim.call("/api/creature", '{"name":"claude"}'), refusal("not_found"));
  assert.deepEqual(
    await sim.call("/api/creature/state", "{"),
    refusal("set_failed", { code: 258 }),
  );
  for (
    const [request, status] of [
      [get("/api/audio/volume"), 405],
      [get(`/api/info?${"x".repeat(502)}`), 200],
      [get(`/api/info?${"x".repeat(503)}`), 414],
      [get("/api/info", `X: ${"x".repeat(1000)}\r\n`), 200],
      [get("/api/info", `X: ${"x".repeat(1010)}\r\n`), 431],
    ]
  ) {
    using connection = await sim.connect(request);
    assert.match(await until(() => connection.reply), new RegExp(`^HTTP/1.1 ${status}`));
  }
});

Deno.test("a chunked upload counts as empty, and an oversized one is refused", async () => {
  await using sim = await device();
  using upload = await sim.connect(
    post("/api/audio/volume", "Transfer-Encoding: chunked", "1\r\n5\r\n0\r\n\r\n"),
  );
  await until(() => upload.reply.includes("bad_request"));
  assert.equal(sim.volume, 21);
  assert.equal((await sim.call("/api/audio/play", new Uint8Array(4 * 2 ** 20))).ok, true);
  using huge = await sim.connect(post("/api/audio/play", "Content-Length: 4194305", "x"));
  await until(() => huge.reply.includes("too_large_max_4mb"));
});

Deno.test("a stalled upload freezes the server, for 30 s on new firmware and for good on old", async () => {
  for (const firmware of ["fluid-3", "fluid-1"]) {
    await using sim = await device({ firmware });
    using stalled = await sim.connect(post("/api/reader/text", "Content-Length: 9", "abc"));
    await until(() => sim.requests.length === 1);
    using behind = await sim.connect(get("/api/info"));
    await until(() => sim.requests.length === 2);
    assert.equal(behind.reply, "");
    sim.advance(30_000);
    if (firmware === "fluid-3") await until(() => stalled.reply.includes("recv_failed"));
    else {
      await (await sim.send("/")).text();
      assert.equal(behind.reply, "");
      stalled[Symbol.dispose]();
    }
    await until(() => behind.reply.includes("esp32-s3"));
  }
});

Deno.test("an eighth connection evicts the least recently used", async () => {
  await using sim = await device();
  using all = new DisposableStack();
  const connections = [];
  while (connections.length < 8) {
    connections.push(all.use(await sim.connect(get("/api/info"))));
    await until(() => connections.at(-1).reply);
  }
  await until(() => connections[0].closed);
  assert.equal(connections.filter(({ closed }) => closed).length, 1);
});

Deno.test("faults cut a connection before, during or after its effect", async () => {
  await using sim = await device();
  for (
    const [effect, level, expected] of [["drop_before", 1, 21], ["drop_during", 2, 2], [
      "drop_after",
      3,
      3,
    ]]
  ) {
    sim.inject({ match: "POST /api/audio/volume", effect });
    assert.equal((await sim.call("/api/info")).ok, true);
    await assert.rejects(sim.send("/api/audio/volume", `${level}`));
    assert.equal(sim.volume, expected);
  }
  sim.inject({ match: ({ body }) => body === "5", skip: 1, effect: { body: refusal("oom") } });
  const errors = [];
  for (const level of "5455") errors.push((await sim.call("/api/audio/volume", level)).error);
  assert.deepEqual(errors, [undefined, undefined, "oom", undefined]);
  {
    using _ = sim.inject({ effect: "hang", times: Infinity });
    await assert.rejects(fetch(`${sim.url}/api/info`, { signal: AbortSignal.timeout(50) }));
  }
  assert.equal((await sim.call("/api/info?a=b")).ok, true);
  assert.deepEqual(sim.requests.at(-1).query, { a: "b" });
});

Deno.test("it goes down and comes back on its port, with its state", async () => {
  await using sim = await device();
  await sim.patch({ mood: "thinking" });
  const imu = await sim.socket("/ws/imu");
  await sim.goDown();
  await until(() => imu.closed);
  await assert.rejects(sim.send("/api/info"));
  await sim.comeBack();
  assert.equal((await sim.state()).mood, "thinking");
  await assert.rejects(startDeviceSim({ port: +new URL(sim.url).port }), { code: "listen" });
});

Deno.test("the log is a ring that skips its oldest lines, and a reboot renumbers it", async () => {
  await using sim = await device();
  for (let line = 0; line < 500; line++) sim.log(`line ${line}`);
  const reply = await sim.send("/api/log");
  const lines = (await reply.text()).trimEnd().split("\n");
  assert.equal(lines.length, 400);
  assert.match(lines.at(-1), /^501 \d+\.\d{3} line 499$/);
  assert.equal(reply.headers.get("x-next-seq"), "502");
  const short = await (await sim.send("/api/log?max=1")).text();
  assert.ok(short.length > 990 && short.length <= 1024 && short.endsWith("line 499\n"));
  assert.equal((await sim.call("/api/log?since=501&fmt=json")).msg, "line 499");

  await sim.patch({ mood: "sleepy", filler_ms: 900 });
  await sim.call("/api/audio/volume", "3");
  sim.reboot();
  const info = await sim.call("/api/info");
  const { mood, filler_ms } = await sim.state();
  assert.deepEqual([info.boot_count, mood, filler_ms, sim.volume], [2, "idle", 900, 21]);
  assert.match(await (await sim.send("/api/log")).text(), /^0 /);
});

Deno.test("a board may lack audio or an IMU", async () => {
  await using sim = await device({ audio: false, imu: false });
  for (const path of ["/api/imu/snapshot", "/api/audio/tone", "/api/audio/record"]) {
    assert.equal((await sim.call(path)).error, "unsupported");
  }
  const [imu, microphone] = [await sim.socket("/ws/imu"), await sim.socket("/ws/audio/mic")];
  microphone.socket.send('{"cmd":"start"}');
  await until(() => imu.closed && microphone.texts.length);
  assert.deepEqual(microphone.texts, [{ type: "error", error: "unsupported" }]);
});

Deno.test("other sites' pages cannot reach the simulator or the browser's microphone", async () => {
  await using sim = await device();
  const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n" +
    "Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n";
  const foreign = "Origin: http://other.test\r\n";
  for (
    const request of [
      get("/api/audio/record", foreign),
      get("/ws/audio/mic", upgrade + foreign),
      get("/sim/socket", upgrade + foreign),
      get("/api/audio/record", "Sec-Fetch-Site: cross-site\r\n"),
      "GET / HTTP/1.1\r\nHost: other.test\r\n\r\n",
    ]
  ) {
    using connection = await sim.connect(request);
    assert.match(await until(() => connection.reply), /^HTTP\/1.1 403/);
  }
  assert.equal(sim.requests.length, 0);
});

Deno.test("wrong options are refused by name", async () => {
  await assert.rejects(device({ firmware: "fluid-9" }), /firmware must be one of/);
  await assert.rejects(device({ timeScale: -1 }), /timeScale/);
});
