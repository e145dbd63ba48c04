/**
 * Simulators of the platform, the device, its relay and a model. Each listens on loopback, keeps
 * the quirks of the real thing, and can be told to fail.
 *
 * @module
 */

export type { ListenAddress, Listener } from "../system/listen.ts";
export * from "./device/mod.ts";
export * from "./model/mod.ts";
export * from "./platform/mod.ts";
export * from "./relay/mod.ts";
