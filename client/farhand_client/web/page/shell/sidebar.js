// Machines, places, and the chosen machine's conversations.

import { Icon } from "../kit/icons.js";
import { useKept } from "../kit/kept.js";
import { Button } from "../kit/parts.js";
import { address, route } from "../kit/route.js";
import { html, useLayoutEffect } from "../kit/view.js";
import { fleet } from "../link/machines.js";
import { gateway } from "../link/socket.js";
import { Conversations } from "./conversations.js";
import { showKeys } from "./shortcuts.js";

const unseen = (machine) => machine.notifications?.filter((each) => !each.seen).length;
// The place, its key, its icon, its name, a method that it cannot do without, and its count.
const LINKS = [
  ["new", "c", "plus", "New conversation", "Conversations.Send"],
  ["inbox", "i", "inbox", "Needs you", "Inbox.List", (machine) => machine.questions.length],
  ["board", "b", "board", "Board", "Boards.Show"],
  ["automations", "a", "zap", "Automations", "Automations.List"],
  ["notifications", "n", "bell", "Notifications", "Notifications.List", unseen],
  ["spend", "s", "chart", "Spend", "Spend.Report"],
  ["devices", "d", "device", "Devices", "Devices.List"],
];

export function Sidebar({ machine }) {
  const { place } = route();
  return html`<aside class="sidebar">
    <div class="brand"><img src=${import.meta.resolve("../icon.svg")} alt="" />Farhand<span /><${Theme} />
      <${Button} label="Keys" kind="bare keys" act=${showKeys}>?<//>
    </div>
    <nav aria-label="Machines" class="machines">
      ${[...fleet.machines.values()].map((each) => html`<${MachineLink} machine=${each} chosen=${each === machine} />`)}
    </nav>
    ${
      machine?.status &&
      html`
      <nav aria-label="Places">
        ${LINKS.filter(([, , , , method]) => machine.can(method)).map(
          ([to, key, icon, name, , tally]) => html`
          <a class="link" href=${address(machine, to)} aria-keyshortcuts=${key} aria-current=${to === (place === "task" ? "board" : place) && "page"}>
            <${Icon} name=${icon} /><span>${name}</span>${tally?.(machine) > 0 && html`<b class="tally ${to}">${tally(machine)}</b>`}
          </a>`,
        )}
      </nav>
      <${Conversations} key=${machine.key} machine=${machine} />`
    }
  </aside>`;
}

function MachineLink({ machine, chosen }) {
  let [tone, words] = ["good", "connected"];
  if (!gateway.open || machine.trouble) [tone, words] = ["warn", "reconnecting"];
  else if (machine.failure) [tone, words] = ["", "out of reach"];
  else if (!machine.status) [tone, words] = ["", "connecting"];
  const role = { ROLE_WATCH: "watch only", ROLE_APPROVE: "approve only" }[machine.status?.role];
  return html`<a class="link machine" href=${address(machine, "new")} aria-current=${chosen} title=${machine.problem}>
    <i class="dot ${tone}" />
    <span>${machine.name}<small>${[machine.road, words, role].filter(Boolean).join(" · ")}</small></span>
    ${!chosen && machine.questions.length > 0 && html`<b class="tally inbox">${machine.questions.length}</b>`}
  </a>`;
}

/** A choice that agrees with the system's is not kept, so the page follows the system again. */
function Theme() {
  const [chosen, choose] = useKept("theme", "");
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (chosen || system) === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen;
  }, [chosen]);
  return html`<${Button} icon=${other === "dark" ? "moon" : "sun"} label="Switch to ${other}"
    act=${() => choose(other === system ? "" : other)} />`;
}
