// A window on a conversation's or a task's journal. It holds so many events, however long that is.

import { Source, useLayoutEffect, useMemo } from "../kit/view.js";
import { follow } from "./socket.js";

const MOST_EVENTS = 400;
const PAGE = 100;
const OUTPUT_KEPT = 4000;
const ENDS_LIVE = ["reply", "tool_result", "notice", "turn_ended"];

const CONVERSATION = { watch: "Conversations.Watch", history: "Conversations.History", shows: () => true };
// A running task's row changes every second, which would push its feed out of the window.
export const TASK = { watch: "Tasks.Watch", history: "Tasks.Feed", shows: (event) => "feed" in event };

class Journal extends Source {
  /** Tells each event as it comes, or nothing when the journal began afresh. */
  news = new Source();
  events = [];
  hasOlder = false;
  /** The text in the making, by part. */
  live = {};
  ready = false;
  error;
  /** Set by the view: the reader is at the end, so the oldest events may go. */
  following = true;
  newest = 0;
  #liveId;
  #ends = {};
  #paging = false;
  #frame;

  constructor(machine, conversation, kind) {
    super();
    Object.assign(this, { machine, conversation, kind });
  }

  get hasNewer() {
    return (this.events.at(-1)?.number ?? 0) < this.newest;
  }

  /** Another page would push some of these out. */
  get isFull() {
    return this.events.length > MOST_EVENTS / 2;
  }

  /** Returns the way to stop. */
  start() {
    const { machine, kind, conversation } = this;
    return follow(
      machine.key,
      kind.watch,
      { conversation },
      (update) => this.#take(update),
      (error) => {
        this.error = error;
        this.changed();
      },
    );
  }

  older() {
    return this.#page(async () => {
      const first = this.events[0];
      const page = await this.#shownBefore(first?.number ?? 0);
      if (first !== this.events[0]) return;
      this.events = [...page.events, ...this.events].slice(0, MOST_EVENTS);
      this.hasOlder = page.has_older;
    });
  }

  /** Pages only run backwards, so this asks for those that end a little further on. */
  newer() {
    return this.#page(async () => {
      const last = this.events.at(-1);
      let found = [];
      for (let from = last.number; !found.length && from < this.newest; from += PAGE) {
        for (let before = from + PAGE + 1; before > from + 1; ) {
          const { events, has_older } = await this.#before(before);
          found = [...events.filter((event) => event.number > from && this.kind.shows(event)), ...found];
          before = has_older ? events[0].number : 0;
        }
      }
      if (last === this.events.at(-1)) this.#append(found);
    });
  }

  /** Back to the end, from however far. */
  async latest() {
    this.following = true;
    if (!this.hasNewer) return;
    const page = await this.#shownBefore(0);
    Object.assign(this, { events: page.events, hasOlder: page.has_older, following: true });
    this.changed();
  }

  #before(before) {
    return this.machine.call(this.kind.history, { conversation: this.conversation, before });
  }

  /** The nearest page that has something to show. */
  async #shownBefore(before) {
    const { events, has_older } = await this.#before(before);
    const shown = events.filter(this.kind.shows);
    return shown.length || !has_older ? { events: shown, has_older } : this.#shownBefore(events[0].number);
  }

  async #page(load) {
    if (this.#paging) return;
    this.#paging = true;
    try {
      await load();
    } finally {
      this.#paging = false;
    }
    this.changed();
  }

  #append(events) {
    const all = [...this.events, ...events];
    this.hasOlder ||= all.length > MOST_EVENTS;
    this.events = all.slice(-MOST_EVENTS);
  }

  #take({ fresh, events, live, has_older }) {
    if (fresh) {
      Object.assign(this, { events: [], hasOlder: has_older, following: true });
      this.newest = 0;
      this.#void();
    }
    const shown = events.filter(this.kind.shows);
    const unseen = shown.filter((event) => event.number > (this.events.at(-1)?.number ?? 0));
    const hasRoom = this.following || this.events.length + unseen.length <= MOST_EVENTS;
    if (unseen.length && !this.hasNewer && hasRoom) this.#append(unseen);
    this.newest = shown.at(-1)?.number ?? this.newest;
    if (events.some((event) => ENDS_LIVE.some((kind) => kind in event))) this.#void();
    if (live) this.#extend(live);
    this.ready = true;
    if (fresh) this.news.changed();
    if (!fresh) for (const event of events) this.news.changed(event);
    // Text can come faster than it can be drawn.
    cancelAnimationFrame(this.#frame);
    if (live && !fresh && !events.length) this.#frame = requestAnimationFrame(() => this.changed());
    else this.changed();
  }

  #void() {
    this.live = {};
    this.#ends = {};
  }

  #extend({ id, deltas }) {
    if (id !== this.#liveId) this.#void();
    this.#liveId = id;
    for (const { part, offset, text } of deltas) {
      const [points, had] = [[...text], this.#ends[part] ?? 0];
      const whole = (offset > had ? "" : (this.live[part] ?? "")) + points.slice(Math.max(0, had - offset)).join("");
      this.live[part] = part === "PART_TEXT" ? whole : whole.slice(-OUTPUT_KEPT);
      this.#ends[part] = Math.max(had, offset + points.length);
    }
  }
}

/** It draws nothing again by itself: the view that shows the events listens to it. */
export function useJournal(machine, conversation, kind = CONVERSATION) {
  const journal = useMemo(() => new Journal(machine, conversation, kind), [machine, conversation]);
  useLayoutEffect(() => journal.start(), [journal]);
  return journal;
}
