/** Requests as the protocol describes them, with none of our client in between. */

import { Buffer } from "node:buffer";
import { startDeviceSim } from "../../../lib/sim/device/mod.ts";
import { until } from "../../support/waiting.ts";

/** `fetch` sends a request again by itself if a connection that it reused is cut. */
export const ONE_USE = { connection: "close" };

export async function device(options = {}) {
  const sim = await startDeviceSim({ timeScale: 0, ...options });
  const send = (path, body?) =>
    fetch(sim.url + path, { method: body === undefined ? "GET" : "POST", body, headers: ONE_USE });
  const call = async (path, body?) => (await send(path, body)).json();
  return Object.assign(sim, {
    send,
    call,
    patch: (patch) => call("/api/creature/state", JSON.stringify(patch)),
    /** The state once the next frame has been drawn, `ms` later. */
    state(ms = 0) {
      sim.advance(ms);
      return call("/api/creature/state");
    },
    async socket(path) {
      const socket = new WebSocket(sim.url + path);
      socket.binaryType = "arraybuffer";
      const seen = { socket, texts: [], chunks: [], closed: false };
      socket.onmessage = ({ data }) =>
        typeof data === "string"
          ? seen.texts.push(JSON.parse(data))
          : seen.chunks.push(new Int16Array(data));
      socket.onclose = () => seen.closed = true;
      await until(() => socket.readyState !== WebSocket.CONNECTING);
      return seen;
    },
    /** A bare TCP connection, with `text` sent. */
    async connect(text) {
      const connection = await Deno.connect({
        hostname: "127.0.0.1",
        port: +new URL(sim.url).port,
      });
      const seen = {
        reply: "",
        closed: false,
        [Symbol.dispose]: () => seen.closed || connection.close(),
      };
      await connection.write(Buffer.from(text));
      (async () => {
        for await (const chunk of connection.readable) seen.reply += Buffer.from(chunk);
      })().catch(() => {}).then(() => seen.closed = true);
      return seen;
    },
  });
}

export function chunk(tag, bytes, size = bytes.length) {
  const head = Buffer.from(`${tag}0000`);
  head.writeUInt32LE(size, 4);
  return Buffer.concat([head, bytes]);
}

export function format({ code = 1, channels = 1, rate = 16_000, bits = 16 } = {}) {
  const fields = Buffer.alloc(16);
  fields.writeUInt16LE(code, 0);
  fields.writeUInt16LE(channels, 2);
  fields.writeUInt32LE(rate, 4);
  fields.writeUInt32LE(rate * channels * bits / 8, 8);
  fields.writeUInt16LE(channels * bits / 8, 12);
  fields.writeUInt16LE(bits, 14);
  return chunk("fmt ", fields);
}

export const riff = (...chunks) => chunk("RIFF", Buffer.concat([Buffer.from("WAVE"), ...chunks]));
export const data = (samples) => chunk("data", Buffer.from(samples.buffer));
export const wav = (samples) => riff(format(), data(samples));

export function tone(ms, rate = 16_000, hz = 440) {
  return Int16Array.from(
    { length: ms * rate / 1000 },
    (_, at) => 8000 * Math.sin(2 * Math.PI * hz * at / rate),
  );
}

export const peak = (samples) =>
  samples.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
export const recorded = async (reply) => new Int16Array((await reply.arrayBuffer()).slice(44));
export const refusal = (error, extra = {}) => ({ ok: false, error, ...extra });
