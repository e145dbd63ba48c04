/** The agent of the campaign's busy workspace, and the checks of what it and its bridge recorded. */

import assert from "node:assert/strict";

/** Keeps a ledger of its runs. Its answer has its pid, which tells one run from another. */
export const AGENT = `ulimit -S -f unlimited; read -r name kind
echo "start $name $$ $MOLECULE_ATTEMPT" >> ledger
case $kind in
  fail) exit 1;;
  slow) sleep 0.4;;
  file) [ "$(cat "$MOLECULE_ATTACHMENTS")" = "$name" ] || echo "misread $name $$ 0" >> ledger;;
esac
echo "end $name $$ $MOLECULE_ATTEMPT" >> ledger; printf '%s %s %s' "$name" $$ "$MOLECULE_ATTEMPT"`;

/** What an answer of that agent says. Undefined for any other text, such as a failure's notice. */
export function answerIn(text: string): { name: string; pid: string; attempt: number } | undefined {
  const [, name, pid, attempt] = /^(\d+-\d+) (\d+) (\d+)(?:\n|$)/.exec(text) ?? [];
  return name ? { name, pid: pid!, attempt: Number(attempt) } : undefined;
}

/** Checks, over the logs of all runs, that no turn starts once it has finished, or times out. */
export class TurnLog {
  /** By id, how and in which run each turn finished. */
  readonly #finished = new Map<string, string>();

  /** `run` says what that run of the bridge met, for the report of a broken promise. */
  read(jsonLines: string, run: string): void {
    // A kill can cut the last line short.
    for (const line of jsonLines.split("\n").slice(0, -1)) {
      const { event, id, code } = JSON.parse(line);
      assert.ok(event !== "failed" || code !== "timeout", `${id} was taken to have timed out`);
      if (event === "started") {
        const end = this.#finished.get(id);
        assert.ok(!end, `${id} ran in ${run}, after it had ${end}`);
      }
      if (event === "answered" || event === "failed") {
        this.#finished.set(id, `${event}${code ? ` (${code})` : ""} in ${run}`);
      }
    }
  }
}

/**
 * Checks each sender's order, each file's content, that a rerun knew it was one, and that no run
 * outlived its successor. Gives the number of reruns.
 */
export function checkLedger(ledger: string): number {
  const latest = new Map<string, { n: number; pid: string; attempt: number }>();
  const lines = ledger.matchAll(/^(\w+) (\d+)-(\d+) (\d+) (\d*)$/gm);
  let reruns = 0;
  for (const [line, step, sender, n, pid, attempt] of lines) {
    const before = latest.get(sender!) ?? { n: -1, pid: "", attempt: 0 };
    assert.notEqual(step, "misread", `"${line}": the attachment was not what was sent`);
    if (step === "end") {
      assert.equal(pid, before.pid, `"${line}" is a survivor`);
      continue;
    }
    assert.ok(Number(n) >= before.n, `"${line}" came after message ${before.n}`);
    if (Number(n) === before.n) {
      assert.ok(Number(attempt) > before.attempt, `"${line}" was not told that it is a rerun`);
      reruns++;
    }
    latest.set(sender!, { n: Number(n), pid: pid!, attempt: Number(attempt) });
  }
  return reruns;
}
