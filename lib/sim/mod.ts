/**
 * Simulators of the platform, the device, the relay and a model.
 *
 * @module
 */

export type { ListenAddress, Listener } from "../system/listen.ts";
