export const MAX_ROUNDS = 25;
/** A message this long after our reply is not an answer to it. It is the platform's turn limit. */
const BREAK_MS = 30 * 60_000;
const TELL_AGAIN_MS = 60 * 60_000;

interface Exchange {
  /** The peer's messages that we have yet to answer. */
  inHand: number;
  /** Our replies that the peer has yet to follow with a message. */
  owed: number;
  /** Messages in a row that each came after we had answered everything. */
  rounds: number;
  /** Messages in a row that each could be an answer to a reply of ours. */
  prompted: number;
  repliedAt: number;
  toldAt: number;
}

/** Spots a peer that answers our every reply. A backlog never counts: no reply prompted it. */
export class LoopGuard {
  readonly #exchanges = new Map<string, Exchange>();
  readonly #now: () => number;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
  }

  /** Notes a peer's message, and says whether to hold it. If not, it releases those held. */
  shouldHold(sender: string, backlog: boolean): boolean {
    const exchange = this.#exchange(sender);
    exchange.inHand++;
    if (backlog || !exchange.owed || this.#now() - exchange.repliedAt > BREAK_MS) {
      exchange.owed = exchange.rounds = exchange.prompted = 0;
      return false;
    }
    // Several threads of back-and-forth can overlap, so that we are never idle. Each gets its rounds.
    const threads = exchange.inHand + --exchange.owed;
    exchange.prompted++;
    exchange.rounds = exchange.inHand === 1 ? exchange.rounds + 1 : 0;
    return exchange.rounds >= MAX_ROUNDS || exchange.prompted >= MAX_ROUNDS * threads;
  }

  /** Notes a reply. Call it before sending, since the peer may be back before the send returns. */
  replied(sender: string, asNewMessage: boolean): void {
    const exchange = this.#exchange(sender);
    exchange.inHand = Math.max(0, exchange.inHand - 1);
    if (asNewMessage) exchange.owed++;
    exchange.repliedAt = this.#now();
  }

  /** True for the first hold, and not for those that soon follow it. */
  shouldTell(sender: string): boolean {
    const exchange = this.#exchange(sender);
    if (this.#now() - exchange.toldAt < TELL_AGAIN_MS) return false;
    exchange.toldAt = this.#now();
    return true;
  }

  #exchange(sender: string): Exchange {
    return this.#exchanges.getOrInsertComputed(sender, () => (
      { inHand: 0, owed: 0, rounds: 0, prompted: 0, repliedAt: 0, toldAt: -Infinity }
    ));
  }
}
