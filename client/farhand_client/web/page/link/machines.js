// Each machine that the client knows: its role here, its engine's news, and what all places show of it.

import { route } from "../kit/route.js";
import { Source } from "../kit/view.js";
import { Loaded, touching } from "./loaded.js";
import { call, follow, gateway } from "./socket.js";

const ROLES = ["ROLE_WATCH", "ROLE_APPROVE", "ROLE_CONTROL", "ROLE_OWNER"];
const RETRY_MS = 5000;
// Each try may be an ssh login, so a machine that nobody is looking at lets so many chances pass.
const PASSED_OVER = 60;

/** By key. It changes whenever any machine does. */
export const fleet = Object.assign(new Source(), { machines: new Map() });

class Machine extends Source {
  /** Tells each event of the engine's journal, or nothing when all must be asked for again. */
  news = new Source();
  status = null;
  failure = "";
  questions = [];
  notifications;

  constructor(row) {
    super();
    Object.assign(this, row);
    this.listen(() => fleet.changed(this));
    this.#watch();
  }

  call(method, fields) {
    return call(this.key, method, fields);
  }

  /** Every page of a list. */
  async all(method, list, fields = {}) {
    const rows = [];
    for (let page; page !== ""; ) {
      const reply = await this.call(method, { ...fields, page });
      rows.push(...reply[list]);
      page = reply.next_page;
    }
    return rows;
  }

  /** Whether this device's role and that engine's version allow a call. */
  can(method) {
    const { role, ability } = gateway.greeting.methods[method];
    return ROLES.indexOf(this.status?.role) >= ROLES.indexOf(role) && this.status.abilities.includes(ability);
  }

  get problem() {
    return this.failure || this.trouble;
  }

  /** A restart may bring another version, and the owner may give another role. */
  async askStatus() {
    this.status = await this.call("Engine.Status").catch(() => this.status);
    this.changed();
  }

  #watch() {
    let begun = false;
    const update = async ({ fresh, events }) => {
      for (const event of events) this.news.changed(event);
      if (begun && !fresh) return;
      begun = true;
      this.failure = "";
      // Nothing is loaded before the journal is followed, so no change can fall between the two.
      if (this.status) this.news.changed();
      else await this.#begin();
      this.changed();
    };
    follow(this.key, "Engine.Watch", {}, update, (error) => {
      this.failure = error.message;
      this.changed();
      this.#retry(PASSED_OVER);
    });
  }

  #retry(left) {
    const isShown = () => this.key === (route().machine || gateway.machines[0].key);
    setTimeout(() => (left && !isShown() ? this.#retry(left - 1) : this.#watch()), RETRY_MS);
  }

  async #begin() {
    await this.askStatus();
    const hold = (name, load, ...kinds) => {
      const loaded = new Loaded(this.news, load, touching(...kinds));
      loaded.listen(() => {
        this[name] = loaded.value ?? this[name];
        this.changed();
      });
      loaded.start();
    };
    this.news.listen((event) => event?.device_activity?.kind === "KIND_CHANGED" && this.askStatus());
    hold("questions", () => this.all("Inbox.List", "questions"), "question_asked", "question_closed");
    if (this.can("Notifications.List")) {
      hold("notifications", async () => (await this.call("Notifications.List")).notifications, "notifications");
    }
  }
}

gateway.listen(() => {
  for (const row of gateway.machines) {
    const machine = fleet.machines.get(row.key) ?? new Machine(row);
    fleet.machines.set(row.key, machine);
    if (machine.trouble && !row.trouble) machine.askStatus();
    machine.trouble = row.trouble;
  }
  fleet.changed();
});
