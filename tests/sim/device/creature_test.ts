import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Reader } from "../../../lib/sim/device/reader.ts";
import { device, refusal } from "./raw.ts";

const SET_FAILED = refusal("set_failed", { code: 258 });

Deno.test("the generations are told apart by their keys", async () => {
  for (
    const [firmware, asleep, working, blob] of [
      ["fluid-1", undefined, undefined, true],
      ["fluid-2", false, undefined, true],
      ["fluid", false, false, false],
    ]
  ) {
    await using sim = await device({ firmware });
    const state = await sim.state();
    assert.deepEqual([state.creature, state.asleep, state.working], ["fluid", asleep, working]);
    assert.equal((await sim.patch({ state: "blob" })).ok, blob);
    assert.equal((await sim.patch({ mood: "working" })).ok, !blob);
  }
});

Deno.test("a patch shows a frame later, and its good keys apply beside a bad one", async () => {
  await using sim = await device();
  const reply = await sim.patch({ STATE: "text", Text: "one two", wpm: 5, mood: "thinking", x: 1 });
  assert.deepEqual([reply.state, reply.mood, reply.nwords, reply.text, reply.wpm], [
    "creature",
    "idle",
    4,
    "one two",
    100,
  ]);
  const drawn = await sim.state();
  assert.deepEqual([drawn.state, drawn.mood, drawn.nwords], ["text", "thinking", 2]);
  assert.deepEqual(await sim.patch({ mood: "", wpm: 9000 }), SET_FAILED);
  assert.deepEqual(await sim.patch({ state: "scene" }), SET_FAILED);
  assert.equal((await sim.state()).wpm, 800);
});

Deno.test("moods expire to idle unless held, and idle dozes off", async () => {
  await using sim = await device();
  const after = async (patch, ms) => {
    await sim.patch(patch);
    return (await sim.state(ms)).mood;
  };
  assert.equal(await after({ mood: "happy" }, 0), "happy");
  assert.equal(await after({ mood: "happy" }, 3000), "idle");
  assert.equal(await after({ mood: "surprised" }, 2000), "idle");
  assert.equal(await after({ mood: "happy", hold_s: 0 }, 1e7), "happy");
  assert.equal(await after({ mood: "speaking" }, 1e7), "speaking");
  assert.equal(await after({ mood: "speaking", hold_s: 60 }, 60_000), "idle");
  assert.equal(await after({ mood: "working", hold_s: 0 }, 120_000), "idle");
  const { mood, asleep } = await sim.state(300_000);
  assert.deepEqual([mood, asleep], ["sleepy", true]);
  assert.deepEqual(await sim.patch({ mood: "happy", hold_s: 3601 }), SET_FAILED);
});

Deno.test("the first fluid firmware never lets a mood or a text go", async () => {
  await using sim = await device({ firmware: "fluid-1" });
  await sim.patch({ state: "text", text: "a b", mood: "happy", hold_s: 1 });
  const { state, mood, word } = await sim.state(1e7);
  assert.deepEqual([state, mood, word], ["text", "happy", "b"]);
});

Deno.test("text is cut silently, even within a character, and drawn in an ASCII font", async () => {
  await using sim = await device();
  await sim.patch({ state: "text", text: "w ".repeat(600) });
  assert.equal((await sim.state()).nwords, 512);
  const reply = await sim.send("/api/reader/text", `${"x".repeat(4095)}é`);
  const bytes = await reply.bytes();
  assert.throws(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  assert.equal(sim.screen.word, "X".repeat(32));
  await sim.patch({ state: "text", text: "café", hold: true });
  assert.equal(sim.screen.word, "CAF██");
  assert.equal(
    (await sim.call("/api/reader/text", "x".repeat(16_385))).error,
    "bad_request_max_16kb",
  );
});

Deno.test("the reader paces by length and punctuation, and then gives way", async () => {
  const reader = new Reader(4096, 512);
  reader.load("one two, three. abcdefghij\n\nend");
  reader.restart(0);
  const starts = [];
  for (let now = 0; now < 3000; now++) {
    reader.read(now);
    starts[reader.index] ??= now;
  }
  assert.deepEqual(starts, [0, 750, 1050, 1450, 2050]);

  await using sim = await device();
  await sim.patch({ state: "text", text: "one two" });
  assert.equal((await sim.state(2500)).state, "creature");
  await sim.call("/api/reader/text", "unseen");
  assert.equal((await sim.state()).state, "creature");
  await sim.patch({ state: "text", text: "one", hold: true });
  assert.equal((await sim.state(60_000)).word, "one");
  await sim.call("/api/reader/append", "two three");
  assert.equal((await sim.state(60_000)).word, "three");
});

Deno.test("legacy firmware has six creatures, each with its own rules", async () => {
  await using sim = await device({ firmware: "legacy" });
  const select = (name) => sim.call("/api/creature", JSON.stringify({ name }));
  assert.deepEqual((await sim.call("/api/creature")).available, [
    "claude",
    "eye",
    "reader",
    "glyph",
    "ui",
    "world",
  ]);
  assert.deepEqual(await sim.call("/api/reader/text", "hi"), refusal("wrong_creature"));
  assert.equal((await sim.patch({ body_color: "#ffce60" })).ok, undefined);
  await select("eye");
  const { iris } = await sim.patch({ iris: { inner_color: "#8090c0" } });
  assert.deepEqual([iris.spoke_count, sim.screen.mood], [24, "sleepy"]);
  await select("claude");
  assert.equal(sim.screen.mood, "happy");
  for (const name of ["glyph", "ui"]) {
    await select(name);
    assert.deepEqual(await sim.patch(await sim.state()), SET_FAILED);
  }
  await select("world");
  assert.ok((await sim.state(1e6)).anim_time >= 1000);
  assert.ok((await sim.patch({ scene: "meadow" })).anim_time < 1000);
  await select("reader");
  await sim.call("/api/reader/text", `${"w ".repeat(8000)}end`);
  await sim.patch({ wpm: 800, restart: true, playing: true });
  sim.advance(1e6);
  assert.equal(sim.screen.word, "END");
});

Deno.test("any patch gets an answer and leaves the device working", async () => {
  const keys = ["state", "mood", "text", "wpm", "hold_s", "act", "gestures", "iris", "__proto__"];
  const values = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom("text", "happy", "nod"));
  for (const firmware of ["fluid", "legacy"]) {
    await using sim = await device({ firmware });
    await fc.assert(
      fc.asyncProperty(fc.dictionary(fc.constantFrom(...keys), values), async (patch) => {
        assert.ok([undefined, "set_failed"].includes((await sim.patch(patch)).error));
        assert.ok(sim.screen.wpm >= 100 && sim.screen.wpm <= 800);
      }),
      { seed: 1 },
    );
  }
});
