// Something that is asked of an engine, and asked again whenever its journal says that it changed.

import { Source, useLayoutEffect, useMemo, useSource } from "../kit/view.js";

const REST_MS = 150;

/** `kinds` are kinds of event, or words of Event.changed. */
export const touching =
  (...kinds) =>
  (event) =>
    kinds.some((kind) => kind in event || event.changed === kind);

export class Loaded extends Source {
  value;
  error;
  #busy = false;
  #stale = false;

  constructor(news, load, touches) {
    super();
    Object.assign(this, { news, load, touches });
  }

  /** Returns the way to stop. */
  start() {
    this.again();
    return this.news.listen((event) => (!event || this.touches(event)) && this.again());
  }

  /** However fast the news comes, one request is under way at a time. */
  async again() {
    this.#stale = true;
    if (this.#busy) return;
    this.#busy = true;
    while (this.#stale) {
      this.#stale = false;
      const began = performance.now();
      try {
        Object.assign(this, { value: await this.load(), error: undefined });
      } catch (error) {
        Object.assign(this, { value: undefined, error });
      }
      this.changed();
      const rest = Math.min(Math.max(REST_MS, performance.now() - began), 1000);
      await new Promise((resolve) => setTimeout(resolve, rest));
    }
    this.#busy = false;
  }
}

/** A change of `subject` starts afresh. A change of `extent` keeps the old value until the new comes. */
export function useLoaded(news, load, touches, subject = [], extent = "") {
  const loaded = useMemo(() => new Loaded(news), [news, ...subject]);
  Object.assign(loaded, { load, touches });
  useSource(loaded);
  useLayoutEffect(() => loaded.start(), [loaded, extent]);
  return loaded;
}
