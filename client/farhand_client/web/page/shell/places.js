// The view of each place. The one that is asked for loads first, and the rest once the page is up.

import { navigation, route } from "../kit/route.js";
import { Source } from "../kit/view.js";

const REST_AFTER_MS = 2000;
const MODULES = new Map(
  Object.entries({
    new: ["../chat/new.js", "NewChat"],
    chat: ["../chat/chat.js", "Chat"],
    board: ["../work/board.js", "Board"],
    task: ["../work/task.js", "Task"],
    inbox: ["../places/inbox.js", "Inbox"],
    automations: ["../places/automations.js", "Automations"],
    spend: ["../places/spend.js", "Spend"],
    devices: ["../places/devices.js", "Devices"],
    notifications: ["../places/notifications.js", "Notifications"],
  }),
);

/** A view is null until it has loaded. */
export const places = Object.assign(new Source(), {
  views: new Map([...MODULES.keys()].map((place) => [place, null])),
});

async function load(place) {
  if (places.views.get(place) !== null) return;
  const [path, name] = MODULES.get(place);
  places.views.set(place, (await import(path))[name]);
  places.changed();
}

load(route().place);
navigation.listen(() => load(route().place));
setTimeout(() => [...MODULES.keys()].forEach(load), REST_AFTER_MS);
