import { hasCode, messageOf, MolkitError } from "../../system/errors.ts";
import { deadline, sleep } from "../../system/time.ts";
import type { Activity } from "../device.ts";
import { withDetails } from "../faults.ts";
import { ACTIVITIES, type MoodPlan, restingMood } from "../moods.ts";
import { AUDIO_MARGIN_MS } from "./device_http.ts";
import { type Debt, type Face, type Look, wears } from "./face.ts";

/** A borrowed mood ends by itself after this, so the face recovers if we are killed. */
const LEASE_MS = 15_000;
const RENEW_BEFORE_MS = 3000;
const RECONNECT_MS = 100;

/** The legacy creatures whose state can be posted back. The others refuse it or reset. */
const RESTORABLE = ["claude", "eye", "reader"];
/** Fluid states that a mood replaces and that can be asked for again. */
const DECORATIVE = /^(blob|thinking|effect:.+)$/;

/**
 * Borrows the face to show what we are doing, and gives it back. What is owed is kept in the note,
 * so a process that comes between our turns, or after our death, restores the right face too.
 * Every method must be called within a turn.
 */
export class Loan {
  readonly #id = crypto.randomUUID();
  #worn?: Activity;
  #renewAt = Infinity;

  constructor(private readonly face: Face) {}

  /** Runs `work` and then gives the face back, whatever happened. */
  static async during<T extends object>(
    face: Face,
    work: (loan: Loan) => Promise<T>,
  ): Promise<T & { restore_warning?: string }> {
    const loan = new Loan(face);
    const restore = () =>
      loan.giveBack().then(() => undefined, (error) => ({ restore_warning: messageOf(error) }));
    const result = await work(loan).catch(async (error) => {
      const warning = await restore();
      throw warning ? withDetails(error, warning) : error;
    });
    return { ...result, ...await restore() };
  }

  /** Time until {@linkcode Loan.renew} is due. Infinite if it never is. */
  get renewalMs(): number {
    return this.#renewAt - Date.now();
  }

  /** Shows `activity` for at least `forMs`. Sends nothing if it is already showing. */
  async wear(activity: Activity, signal?: AbortSignal, forMs = 0): Promise<void> {
    const { face } = this;
    const owed = this.#debt;
    if (owed && this.#worn === activity && this.renewalMs > forMs) return;
    const debt = owed ?? this.#debtFor(await face.look({ signal }));
    signal?.throwIfAborted();
    const { creature, patch } = face.moods(activity, debt.firmware);
    const leaseEnd = debt.firmware.timesMoods ? Date.now() + LEASE_MS : undefined;
    face.note.jot({ debt: { ...debt, leaseEnd } });
    [this.#worn, this.#renewAt] = [undefined, Infinity];
    // No signal: an abandoned request could arrive after the restoration.
    const leased = { ...patch, ...leaseEnd && { hold_s: LEASE_MS / 1000 } };
    await face.apply({ creature, patch: leased }, this.#unchangedCreature(debt));
    [this.#worn, this.#renewAt] = [activity, (leaseEnd ?? Infinity) - RENEW_BEFORE_MS];
  }

  /** After a failure the device may have restarted, so the next face is sent even if unchanged. */
  doubt(): void {
    this.#worn = undefined;
  }

  /** Extends the lease, unless someone else has set the face since. A failure only lets it lapse. */
  async renew(): Promise<void> {
    this.#renewAt = Infinity;
    const activity = this.#worn;
    this.#worn = undefined;
    if (activity && this.#debt) await this.wear(activity).catch(() => {});
  }

  /** Keeps the face up while waiting for something that leaves the device free. */
  async keepUp<T>(work: Promise<T>): Promise<T> {
    const done = new AbortController();
    const renewing = (async () => {
      while (true) {
        await sleep(this.renewalMs, done.signal);
        await this.renew();
      }
    })().catch(() => {});
    try {
      return await work;
    } finally {
      done.abort();
      await renewing;
    }
  }

  /** Has a deadline of its own, long enough to queue behind audio that is still playing. */
  async giveBack(): Promise<void> {
    const debt = this.#debt;
    [this.#worn, this.#renewAt] = [undefined, Infinity];
    if (!debt) return;
    const timeoutMs = this.face.http.busyMs + AUDIO_MARGIN_MS;
    using limit = deadline(
      timeoutMs,
      () => new MolkitError("timeout", "The device did not answer"),
    );
    const options = { signal: limit.signal, timeoutMs };
    for (let lost = false;; lost = true) {
      try {
        // After a lost reply the face is looked at, so nothing that arrived is sent again.
        if (lost && !this.#isBorrowed(await this.face.look(options), debt)) break;
        await this.face.apply(restoration(debt), this.#unchangedCreature(debt), options);
        break;
      } catch (error) {
        if (!hasCode(error, "connection_lost")) throw error;
        await sleep(RECONNECT_MS, limit.signal);
      }
    }
    this.face.note.jot({ debt: undefined });
  }

  get #debt(): Debt | undefined {
    const { debt } = this.face.note.read();
    return debt?.borrower === this.#id ? debt : undefined;
  }

  #plans({ firmware }: Pick<Look, "firmware">): MoodPlan[] {
    return ACTIVITIES.map((activity) => this.face.moods(activity, firmware));
  }

  /** The current creature, where it is certain that borrowing never switches away from it. */
  #unchangedCreature(debt: Debt): string | undefined {
    const stays = ({ creature = debt.creature }: MoodPlan) => creature === debt.creature;
    return this.#plans(debt).every(stays) ? debt.creature : undefined;
  }

  /** On legacy firmware borrowing takes two requests, and the first may be all that arrived. */
  #isBorrowed(look: Look, debt: Debt): boolean {
    const hasSwitched = look.creature !== debt.creature;
    return this.#plans(look).some((plan) =>
      wears(look, plan) || (hasSwitched && plan.creature === look.creature)
    );
  }

  #debtFor(look: Look): Debt {
    const { firmware, creature, state } = look;
    const { debt, timed } = this.face.note.read();
    const borrower = this.#id;
    if (debt && Date.now() < (debt.leaseEnd ?? Infinity) && this.#isBorrowed(look, debt)) {
      return { ...debt, borrower };
    }
    if (creature !== "fluid" && !RESTORABLE.includes(creature)) {
      return { borrower, firmware, creature };
    }
    if (!state) {
      throw new MolkitError("no_snapshot", `Cannot read the state of ${creature} to restore later`);
    }
    if (creature !== "fluid") {
      const { ok: _, ...patch } = state;
      return { borrower, firmware, creature, patch };
    }
    // Only what we change: posting a fluid state back whole would rewrite settings in flash.
    const changed = this.#plans(look).flatMap(({ patch }) => Object.keys(patch));
    const mood = restingMood(state);
    const patch = {
      ...Object.fromEntries(changed.map((key) => [key, state[key]])),
      state: DECORATIVE.test(String(state.state)) ? state.state : undefined,
      mood,
    };
    const isTimed = timed?.mood === mood && timed.until + RENEW_BEFORE_MS > Date.now();
    return { borrower, firmware, creature, patch, until: isTimed ? timed.until : undefined };
  }
}

function restoration({ firmware, creature, patch, until }: Debt): Partial<MoodPlan> {
  if (!firmware.timesMoods) return { creature, patch };
  if (until === undefined) return { creature, patch: { ...patch, hold_s: 0 } };
  const hold_s = (until - Date.now()) / 1000;
  return { creature, patch: hold_s > 0 ? { ...patch, hold_s } : { ...patch, mood: "idle" } };
}
