/** The manual's recipes, run as they are printed there. */

import assert from "node:assert/strict";
import { join } from "node:path";
import { commandStt, commandTts } from "../../lib/speech/engines.ts";
import { decodeWav, encodeWav } from "../../lib/speech/wav.ts";
import { listen } from "../../lib/system/listen.ts";
import { ROOT, systemProgram } from "../support/programs.ts";

const PATH = Deno.env.get("PATH")!;
const ignore = !["flite", "pocketsphinx_continuous", "curl", "jq"].every(systemProgram);

function recipe(heading: string, env = {}) {
  const section = Deno.readTextFileSync(join(ROOT, "docs", "voice.md")).split(`### ${heading}`)[1]!;
  const command = (name: string) => new RegExp(`${name}='([^']+)'`).exec(section)![1]!;
  return {
    tts: commandTts(command("MOLTY_TTS_CMD"), { PATH, ...env }),
    stt: commandStt(command("MOLTY_STT_CMD"), { PATH, ...env }),
  };
}

async function roundTrip({ tts, stt }: ReturnType<typeof recipe>) {
  const wav = await tts.synthesize('"Hello" world', {});
  assert.equal(await stt.transcribe(encodeWav(decodeWav(wav)), {}), "hello world");
}

Deno.test("the recipe for flite and pocketsphinx", { ignore }, () => roundTrip(recipe("flite")));

Deno.test("the recipe for an OpenAI-compatible server", { ignore }, async () => {
  await using server = listen(async (request) => {
    assert.equal(request.headers.get("authorization"), "Bearer key");
    if (request.url.endsWith("/v1/audio/speech")) {
      const { input, response_format } = await request.json();
      assert.deepEqual([input, response_format], ['"Hello" world', "wav"]);
      return new Response(new Uint8Array(await recipe("flite").tts.synthesize(input, {})));
    }
    assert.ok(request.url.endsWith("/v1/audio/transcriptions"));
    const file = (await request.formData()).get("file") as File;
    return new Response(await recipe("flite").stt.transcribe(await file.bytes(), {}));
  });
  await roundTrip(recipe("An OpenAI", { SPEECH_URL: `${server.url}/v1`, SPEECH_KEY: "key" }));
});
