/**
 * The public API of molkit.
 *
 * @module
 */

export { MolkitError, type MolkitErrorOptions } from "./lib/system/errors.ts";
