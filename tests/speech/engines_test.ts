import assert from "node:assert/strict";
import { join } from "node:path";
import { speechFor } from "../../lib/device/configured_speech.ts";
import { durationMs } from "../../lib/speech/audio.ts";
import { MAX_CLIP_MS } from "../../lib/speech/clips.ts";
import { commandStt, commandTts, installedTts } from "../../lib/speech/engines.ts";
import { synthesize } from "../../lib/speech/synthesis.ts";
import { decodeWav, encodeWav } from "../../lib/speech/wav.ts";
import { SYSTEM_PATH, systemProgram } from "../support/programs.ts";
import { Sandbox } from "../support/sandbox.ts";
import { isAlive, until } from "../support/waiting.ts";
import { quiet } from "./sounds.ts";

const ENV = { PATH: Deno.env.get("PATH")! };
const REAL = ["flite", "espeak-ng", "pocketsphinx_continuous"].every(systemProgram);
const text = (bytes: Uint8Array) => new TextDecoder().decode(bytes);

Deno.test("real engines' speech transcribes back", { ignore: !REAL }, async () => {
  const stt = commandStt("pocketsphinx_continuous -infile /dev/stdin -logfn /dev/null", ENV);
  for (const program of ["flite", "espeak-ng"] as const) {
    const wav = await installedTts(ENV, [program]).synthesize("hello world", {});
    assert.equal(await stt.transcribe(encodeWav(decodeWav(wav)), {}), "hello world", program);
  }
});

Deno.test("a command gets the text on stdin, and none of our tokens", async () => {
  const tts = commandTts('cat; printf "[$MOLTY_TOKEN]"', { ...ENV, MOLTY_TOKEN: "secret" });
  assert.equal(text(await tts.synthesize("$(id) `id` é", {})), "$(id) `id` é[]");
});

Deno.test("a failing engine's complaint is in the error", async () => {
  await assert.rejects(commandTts("echo no such voice >&2; exit 3", ENV).synthesize("a", {}), {
    code: "command_failed",
    message: "The TTS command exited with status 3: no such voice",
  });
});

Deno.test("a hung or flooding engine is stopped", async () => {
  await assert.rejects(commandTts("sleep 600", ENV, 50).synthesize("a", {}), { code: "timeout" });
  await assert.rejects(commandTts("cat /dev/zero", ENV).synthesize("a", {}), { code: "too_large" });
  await assert.rejects(commandStt("yes", ENV).transcribe(encodeWav(quiet(9)), {}), {
    code: "too_large",
  });
});

Deno.test("the first installed program speaks, and with none we say what to install", async () => {
  await using sandbox = new Sandbox();
  const tts = installedTts({ PATH: sandbox.cwd }, ["espeak-ng", "say"]);
  await assert.rejects(tts.synthesize("a", {}), { code: "no_speech_engine", hint: /espeak-ng/ });
  const say = `#!/bin/sh\nPATH=${SYSTEM_PATH}\n{ echo "$@"; cat; } > "$4"`;
  Deno.writeTextFileSync(join(sandbox.cwd, "say"), say, { mode: 0o755 });
  const [args, input] = text(await tts.synthesize("[[volm 0]] hi", {})).split("\n");
  const [, path] = /^--data-format=LEI16@16000 --file-format=WAVE -o (.+\.wav)$/.exec(args!)!;
  assert.equal(input, "[ [volm 0]] hi");
  assert.throws(() => Deno.statSync(path!), Deno.errors.NotFound);
});

Deno.test("synthesis starts unasked, works a little ahead, and keeps clips short", async () => {
  const asked: string[] = [];
  const tts = {
    synthesize(text: string) {
      asked.push(text);
      return Promise.resolve(encodeWav(quiet(text === "Five." ? 20_000 : 100)));
    },
  };
  await using speech = synthesize("One. Two. Three. Four. Five.", tts);
  await until(() => asked.length === 1);
  const said = [];
  for await (const { text, samples } of speech) {
    if (text === "One.") await until(() => asked.length === 3);
    assert.ok(durationMs(samples) <= MAX_CLIP_MS);
    said.push(text);
  }
  assert.equal(said.join(" "), "One. Two. Three. Four. Five. Five. Five.");
});

Deno.test("a sentence with no sound is passed over, unless it is the only one", async () => {
  const tts = {
    synthesize: (text: string) => Promise.resolve(encodeWav(quiet(text === "Hi." ? 100 : 0))),
  };
  await using mixed = synthesize("你好。Hi.", tts);
  assert.deepEqual((await Array.fromAsync(mixed)).map(({ text }) => text), ["Hi."]);
  await using mute = synthesize("你好。", tts);
  await assert.rejects(Array.fromAsync(mute), { code: "empty_wav" });
});

Deno.test("disposing of speech ends its engine", async () => {
  await using sandbox = new Sandbox();
  const file = join(sandbox.cwd, "pid");
  Deno.writeTextFileSync(file, "");
  const speech = synthesize("One.", commandTts(`sleep 600 & echo $! > ${file}; wait`, ENV));
  const pid = await until(() => Number(Deno.readTextFileSync(file)));
  await speech[Symbol.asyncDispose]();
  await until(() => !isAlive(pid));
});

Deno.test("an installed engine starts with a short piece, and a command with the sentence", async () => {
  await using sandbox = new Sandbox();
  Deno.writeFileSync(join(sandbox.cwd, "sound.wav"), encodeWav(quiet(100)));
  const flite = `#!/bin/sh\n/bin/cp ${sandbox.cwd}/sound.wav "$6"`;
  Deno.writeTextFileSync(join(sandbox.cwd, "flite"), flite, { mode: 0o755 });
  const sentence = "I could not reach the staging server because it is down.";
  const firstPiece = async (settings) => {
    const { tts } = speechFor(settings, { PATH: sandbox.cwd });
    await using speech = synthesize(sentence, tts);
    return (await Array.fromAsync(speech))[0].text;
  };
  assert.equal(await firstPiece({}), "I could not reach the staging server");
  assert.equal(await firstPiece({ ttsCmd: `/bin/cat ${sandbox.cwd}/sound.wav` }), sentence);
});
