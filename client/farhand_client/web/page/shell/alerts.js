// Desktop alerts. The tab that holds a lock raises them all, so each comes once.

import { dotted } from "../kit/words.js";
import { fleet } from "../link/machines.js";
import { addressOf, alertsAreOn } from "../places/notifications.js";

// By machine: the newest that this tab has known of. Every tab counts, as any may be next to alert.
const known = new Map();
let isAlerting = false;

export function alertFromOneTab() {
  fleet.listen((machine) => machine?.notifications && look(machine));
  navigator.locks.request("alerts", () => {
    isAlerting = true;
    return new Promise(() => {});
  });
}

function look(machine) {
  const before = known.get(machine);
  known.set(machine, Math.max(before ?? 0, ...machine.notifications.map((each) => each.id)));
  if (!isAlerting || !alertsAreOn()) return;
  for (const each of machine.notifications.filter(({ id, seen }) => id > before && !seen).slice(0, 3)) {
    const body = dotted(machine.name, each.title);
    const alert = new Notification(each.headline, { body, tag: `${machine.key}/${each.id}` });
    alert.onclick = () => {
      focus();
      location.hash = addressOf(machine, each);
    };
  }
}
