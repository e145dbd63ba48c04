/** What the benchmark suites share: timing, and the shape of a result. */

export interface Result {
  measure: string;
  unit: string;
  ours: number;
  /** The same measure for the baseline, taken in the same run. */
  baseline?: number;
  /** True for a rate. By default less is better. */
  moreIsBetter?: boolean;
  /** The goal in words, and whether this run reached it. */
  goal?: { text: string; met: boolean };
}

/** A file named `*_suite.ts` beside this one exports one of these as its default. */
export type Suite = () => AsyncGenerator<Result>;

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1]!;
}

export async function elapsedMs(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median time of `runs` runs, after one that warms caches. */
export async function medianMs(runs: number, work: () => unknown): Promise<number> {
  await work();
  const times: number[] = [];
  while (times.length < runs) times.push(await elapsedMs(work));
  return median(times);
}

export async function residentMegabytes(pid: number): Promise<number> {
  const { stdout } = await new Deno.Command("ps", { args: ["-o", "rss=", "-p", `${pid}`] })
    .output();
  return Number(new TextDecoder().decode(stdout)) * 1024 / 1e6;
}

/** The median of each measure, taken in turns so that a change in load falls on all alike. */
export async function inTurns(
  runs: number,
  measures: (() => Promise<number>)[],
): Promise<number[]> {
  const times = measures.map((): number[] => []);
  for (let run = 0; run < runs; run++) {
    for (const [index, measure] of measures.entries()) times[index]!.push(await measure());
  }
  return times.map(median);
}
