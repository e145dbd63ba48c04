/** What the campaign's bridge holds of the machine, which must stay level. */

import assert from "node:assert/strict";
import { join } from "node:path";
import type { JournalLocation } from "../../../lib/bridge/inbox.ts";
import type { Running } from "../../../tests/support/sandbox.ts";
import { residentMegabytes } from "../../bench/measure.ts";

export type Usage = Record<"memory MB" | "descriptors" | "disk MB", number>;

export async function usageOf({ process: { pid } }: Running, at: JournalLocation): Promise<Usage> {
  // Deno reads /proc only with every permission. Where there is none, the count is zero.
  const open = await new Deno.Command("ls", { args: [`/proc/${pid}/fd`] }).output();
  return {
    "memory MB": await residentMegabytes(pid),
    descriptors: open.stdout.filter((byte) => byte === 10).length,
    "disk MB": await diskMegabytes(at),
  };
}

/** The size of a workspace's journal and cursor. */
export async function diskMegabytes(at: JournalLocation): Promise<number> {
  const sizes = [...Deno.readDirSync(at.stateDirectory)]
    .filter(({ name }) => name.startsWith(at.workspaceId))
    .map(({ name }) => Deno.stat(join(at.stateDirectory, name)).then(({ size }) => size, () => 0));
  return (await Promise.all(sizes)).reduce((sum, size) => sum + size, 0) / 1e6;
}

/** The peaks of the first and second half of the run. */
export function levels(samples: Usage[]): Record<string, number> {
  const halves = [samples.slice(0, samples.length / 2), samples.slice(samples.length / 2)];
  return Object.fromEntries((Object.keys(samples[0]!) as (keyof Usage)[]).flatMap((key) => {
    const [early, late] = halves.map((half) =>
      Math.round(Math.max(...half.map((one) => one[key])))
    );
    assert.ok(late! <= early! * 1.5 + 25, `${key} grew from ${early} to ${late}`);
    return [[`${key}, first half`, early!], [`${key}, second half`, late!]];
  }));
}
