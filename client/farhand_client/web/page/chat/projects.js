// Which project a place is about, and choosing another.

import { Dialog, Field, Form, show } from "../kit/dialogs.js";
import { Icon } from "../kit/icons.js";
import { Button } from "../kit/parts.js";
import { go } from "../kit/route.js";
import { html } from "../kit/view.js";
import { leaf } from "../kit/words.js";
import { gateway } from "../link/socket.js";

const lastVisited = new Map();

export const visit = (machine, project) => lastVisited.set(machine, project);

/** The project that the address names, else the last one visited, else where the command was run. */
export function placeOf(machine, subject) {
  if (subject) visit(machine, subject);
  if (lastVisited.has(machine)) return { directory: lastVisited.get(machine) };
  return machine.key === gateway.machines[0].key ? gateway.greeting.place : {};
}

export function ProjectPicker({ machine, place, project }) {
  const other = () =>
    show(html`<${Form} title="Another folder" verb="Open" submit=${({ path }) => go(machine, place, path.trim())}>
    <${Field} label="Path" hint="on ${machine.name}, absolute or from your home" name="path" required />
  <//>`);
  const choose = (path) => {
    show(null);
    go(machine, place, path);
  };
  const open = ({ projects }) =>
    show(html`<${Dialog} label="Projects" kind="picker"><div>
    ${projects.map(
      ({ path }) => html`<button aria-current=${path === project} onClick=${() => choose(path)}>
      <${Icon} name="folder" /><span>${leaf(path)}</span><small>${path}</small>
    </button>`,
    )}
    <button onClick=${other}><${Icon} name="plus" />Another folder…</button>
  </div><//>`);
  return html`<${Button} icon="folder" kind="chooser" label="Project: ${project || "none"}" act=${() => machine.call("Library.Overview").then(open)}>
    <span>${project ? leaf(project) : "No project"}</span><${Icon} name="down" />
  <//>`;
}
