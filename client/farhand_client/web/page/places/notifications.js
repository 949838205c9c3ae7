// A machine's notifications, and the switch for desktop alerts.

import { Icon } from "../kit/icons.js";
import { keep, kept, storage } from "../kit/kept.js";
import { Button, Empty, Heading, Switch, Waiting } from "../kit/parts.js";
import { address } from "../kit/route.js";
import { attempt } from "../kit/toasts.js";
import { classes, html, useEffect, useRef, useSource } from "../kit/view.js";
import { ago } from "../kit/words.js";

const KINDS = {
  KIND_QUESTION: ["flag", "warn"],
  KIND_REVIEW: ["eye", "warn"],
  KIND_VERIFIED: ["check", "good"],
  KIND_FAILURE: ["alert", "bad"],
  KIND_FINDINGS: ["search", "accent"],
  KIND_LINK: ["team", "accent"],
  KIND_DONE: ["check", "good"],
};

export const alertsAreOn = () => kept("alerts", false) && globalThis.Notification?.permission === "granted";

async function switchAlerts() {
  const on = !alertsAreOn();
  if (on && (await globalThis.Notification?.requestPermission()) !== "granted") {
    throw new Error("The browser does not let this page raise alerts. Allow them in its settings for this site.");
  }
  keep("alerts", on);
}

export function addressOf(machine, { task, automation, conversation }) {
  if (task) return address(machine, "task", task);
  if (automation) return address(machine, "automations", automation);
  return conversation ? address(machine, "chat", conversation) : address(machine, "inbox");
}

export function Notifications({ machine }) {
  useSource(storage);
  const all = machine.notifications;
  const mark = machine.can("Notifications.Mark") && ((fields) => machine.call("Notifications.Mark", fields));
  // They keep their dot for this visit, although showing them has made them seen.
  const fresh = useRef(new Set()).current;
  const unseen = all?.filter((each) => !each.seen).map((each) => each.id) ?? [];
  for (const id of unseen) fresh.add(id);
  useEffect(() => {
    const see = () => mark && unseen.length && !document.hidden && attempt(() => mark({ seen: unseen }));
    see();
    document.addEventListener("visibilitychange", see);
    return () => document.removeEventListener("visibilitychange", see);
  }, [unseen.join()]);
  return html`<${Heading} title="Notifications" about="The same on every device">
      <${Switch} on=${alertsAreOn()} act=${switchAlerts}>Desktop alerts<//>
      ${mark && all?.length > 0 && html`<${Button} act=${() => mark({ clear: true })}>Clear<//>`}
    <//>
    <div class="sheet"><div>
      ${!all && html`<${Waiting} />`}
      ${all?.length === 0 && html`<${Empty} icon="bell" title="All quiet">Questions, reviews, failures and findings are told here.<//>`}
      ${
        all?.length > 0 &&
        html`<ul class="list">${all.map((each) => {
          const [icon, tone] = KINDS[each.kind] ?? ["bell"];
          return html`<li key=${each.id} class=${classes(fresh.has(each.id) && "unseen")}>
          <span class="mark plain ${tone}"><${Icon} name=${icon} /></span>
          <div><a href=${addressOf(machine, each)}>${each.headline}</a><span>${each.title}</span><small>${each.text}</small></div>
          <time>${ago(each.time)}</time>
          ${mark && html`<${Button} icon="close" label="Dismiss" act=${() => mark({ dismiss: [each.id] })} />`}
        </li>`;
        })}</ul>`
      }
    </div></div>`;
}
