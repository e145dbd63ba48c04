/** The subscribers to one kind of happening. */
export class Listeners<T = void> {
  #listeners = new Set<(value: T) => void>();

  add(listener: (value: T) => void): Disposable {
    this.#listeners.add(listener);
    return { [Symbol.dispose]: () => void this.#listeners.delete(listener) };
  }

  emit(value: T): void {
    for (const listener of [...this.#listeners]) listener(value);
  }
}

/** Appends to a history that must not grow for ever. */
export function remember<T>(history: T[], item: T, limit = 10_000): void {
  if (history.push(item) > limit) history.shift();
}
