import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import config from "../../deno.json" with { type: "json" };
import { readTextIfPresent, writePrivateFile } from "../../lib/system/files.ts";
import { exchange } from "../../lib/system/http.ts";
import { listen, parseListenAddress } from "../../lib/system/listen.ts";
import { readLines } from "../../lib/system/streams.ts";
import { excerpt, terminalSafe, terminalSafeJson } from "../../lib/system/text.ts";
import { parseDuration, sleep } from "../../lib/system/time.ts";
import { VERSION } from "../../lib/version.ts";
import { Sandbox } from "../support/sandbox.ts";

const SEEDED = { seed: 1, numRuns: 300 };
const LIMITS = { timeoutMs: 30_000, maxBytes: 100 };

Deno.test("the version is the package's", () => assert.equal(VERSION, config.version));

Deno.test("Go durations", async () => {
  const cases = { "90s": 90_000, "1h30m": 5_400_000, "1.5m": 90_000, "500ms": 500, " 2S ": 2000 };
  for (const [text, ms] of Object.entries(cases)) assert.equal(parseDuration(text, "t"), ms);
  for (const text of ["", "5", "0s", "-1s", "1d", "s", "1s x", "x1s"]) {
    assert.throws(() => parseDuration(text, "t"), { code: "usage" });
  }
  await fc.assert(
    fc.property(fc.nat(99), fc.nat(59), fc.integer({ min: 1, max: 59 }), (h, m, s) => {
      assert.equal(parseDuration(`${h}h${m}m${s}s`, "t"), ((h * 60 + m) * 60 + s) * 1000);
    }),
    SEEDED,
  );
});

Deno.test("nothing that a terminal acts on survives", async () => {
  assert.equal(terminalSafe("\x1b[31mred\x1b]0;title\x07\r\n\tok"), "red\n\tok");
  await fc.assert(
    fc.property(fc.string({ unit: "binary-ascii" }), fc.string({ unit: "binary" }), (a, b) => {
      const text = `${a}\x9b${b}`;
      assert.doesNotMatch(terminalSafe(text), /[^\P{Cc}\n\t]/u);
      assert.doesNotMatch(terminalSafeJson(text), /\p{Cc}/u);
      assert.equal(JSON.parse(terminalSafeJson(text)), text);
      assert.ok(excerpt(text, 5).length <= 5 && excerpt(text, 5).isWellFormed());
    }),
    SEEDED,
  );
});

Deno.test("lines survive any chunking", async () => {
  const line = fc.string({ unit: "grapheme" });
  await fc.assert(
    fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 9 }), async (lines, size) => {
      const bytes = new TextEncoder().encode(lines.map((text) => `${text}\n`).join(""));
      const chunks = [];
      for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.slice(at, at + size));
      assert.deepEqual(
        await Array.fromAsync(readLines(ReadableStream.from(chunks), 999, "")),
        lines,
      );
    }),
    SEEDED,
  );
});

Deno.test("a private file is 0600, and is not replaced when told so", async () => {
  await using box = new Sandbox();
  const path = join(box.home, "new", "file");
  await writePrivateFile(path, "\ufefffirst");
  await assert.rejects(writePrivateFile(path, "second", { replace: false }), { code: "exists" });
  assert.equal(readTextIfPresent(path), "first");
  assert.equal(Deno.statSync(path).mode & 0o777, 0o600);
  assert.equal([...Deno.readDirSync(join(box.home, "new"))].length, 1);
});

Deno.test("an exchange is bounded and follows no redirect", async () => {
  const hang = Promise.withResolvers();
  const server = listen(({ url }) => {
    if (url.endsWith("/hang")) return hang.promise;
    return url.endsWith("/big") ? new Response("x".repeat(101)) : Response.redirect(`${url}big`);
  });
  assert.equal((await exchange(server.url, LIMITS)).status, 302);
  await assert.rejects(exchange(`${server.url}/big`, LIMITS), { code: "too_large" });
  await assert.rejects(exchange(`${server.url}/hang`, { ...LIMITS, timeoutMs: 50 }), {
    code: "timeout",
  });
  hang.resolve(new Response());
  await server[Symbol.asyncDispose]();
  await assert.rejects(exchange(server.url, LIMITS), { code: "unreachable", message: /refused/ });
});

Deno.test("a listener refuses other sites' pages", async () => {
  await using server = listen(() => new Response("ok"), { hosts: ["agent.example"] });
  const status = async (headers) => {
    using socket = await Deno.connect({ hostname: "127.0.0.1", port: +new URL(server.url).port });
    await socket.write(new TextEncoder().encode(`GET / HTTP/1.1\r\n${headers}\r\n\r\n`));
    const head = new Uint8Array(12);
    await socket.read(head);
    return Number(new TextDecoder().decode(head).slice(9));
  };
  assert.equal(await status("Host: 127.0.0.1:9\r\nOrigin: http://127.0.0.1:9"), 200);
  assert.equal(await status("Host: agent.example"), 200);
  assert.equal(await status("Host: other.example"), 403);
  assert.equal(await status("Host: 127.0.0.1:9\r\nOrigin: http://other.example"), 403);
  assert.deepEqual(parseListenAddress(":80", ""), { hostname: undefined, port: 80 });
  assert.deepEqual(parseListenAddress("[::1]:80", ""), { hostname: "::1", port: 80 });
});

Deno.test("a POST whose connection dies is not sent again", async () => {
  using server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  let posts = 0;
  (async () => {
    for await (using socket of server) {
      for (const bytes = new Uint8Array(4096); await socket.read(bytes);) {
        if (bytes[0] === "P".charCodeAt(0) && ++posts) break;
        await socket.write(new TextEncoder().encode("HTTP/1.1 204 No Content\r\n\r\n"));
      }
    }
  })();
  const url = `http://127.0.0.1:${server.addr.port}`;
  for (const body of ["text", undefined]) {
    await exchange(url, LIMITS);
    await sleep(20);
    await assert.rejects(exchange(url, { ...LIMITS, method: "POST", body }), {
      code: "connection_lost",
    });
  }
  assert.equal(posts, 2);
});

Deno.test("an abort reaches a body whose response has been collected", async () => {
  await using box = new Sandbox();
  await using server = listen(() =>
    new Response(new ReadableStream({ start: (stream) => stream.enqueue(new Uint8Array(1)) }))
  );
  const { stdout } = await box.spawn(Deno.execPath(), [
    "eval",
    "--v8-flags=--expose-gc",
    `import { openResponse } from ${
      JSON.stringify(import.meta.resolve("../../lib/system/http.ts"))
    };
     const stop = new AbortController();
     openResponse("${server.url}", { signal: stop.signal }).then(({ body }) => {
       setTimeout(() => (gc(), stop.abort()), 50);
       setTimeout(Deno.exit, 10_000);
       return body.pipeTo(new WritableStream());
     }).catch(({ name }) => (console.log(name), Deno.exit()));`,
  ]).finished;
  assert.equal(stdout, "AbortError\n");
});
