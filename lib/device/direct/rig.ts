import type { Stt, Tts } from "../../speech/engines.ts";
import { MolkitError } from "../../system/errors.ts";
import type { Lifetime } from "../lifetime.ts";
import type { DeviceHttp } from "./device_http.ts";
import type { Face } from "./face.ts";
import type { Microphone } from "./microphone.ts";
import type { Turns } from "./turns.ts";

/** The parts of a direct device that its audio verbs and conversations share. */
export interface Rig {
  http: DeviceHttp;
  turns: Turns;
  face: Face;
  microphone: Microphone;
  lifetime: Lifetime;
  tts?: Tts;
  stt?: Stt;
}

export function ttsOf({ tts }: Rig): Tts {
  if (tts) return tts;
  throw new MolkitError("no_speech_engine", "This device was opened without a speech engine", {
    hint: "Pass tts to openDevice, such as installedTts(Deno.env.toObject())",
  });
}
