import { type MolkitError, toMolkitError } from "../../../lib/system/errors.ts";
import { deviceStandIn, type StandIn } from "../../../lib/voice/stand_in.ts";
import type { Context } from "../../context.ts";
import { deviceFor } from "../session.ts";

/**
 * A stand-in on the device that molty's variables and saved link select. It contacts nothing until
 * it is used, and never rejects: with unusable settings it reports why, and then does nothing.
 */
export async function openStandIn(
  context: Pick<Context, "env">,
  onTrouble: (error: MolkitError) => void,
): Promise<StandIn> {
  try {
    const device = await deviceFor({}, context);
    const standIn = deviceStandIn(device, onTrouble);
    return {
      ...standIn,
      async [Symbol.asyncDispose]() {
        await standIn[Symbol.asyncDispose]();
        await device[Symbol.asyncDispose]();
      },
    };
  } catch (error) {
    onTrouble(toMolkitError(error));
    return { busy() {}, speak() {}, [Symbol.asyncDispose]: () => Promise.resolve() };
  }
}
