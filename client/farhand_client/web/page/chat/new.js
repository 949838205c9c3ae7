// A conversation that is yet to begin.

import { Icon } from "../kit/icons.js";
import { Empty, Heading, Waiting } from "../kit/parts.js";
import { html, useMemo } from "../kit/view.js";
import { touching, useLoaded } from "../link/loaded.js";
import { newId } from "../link/socket.js";
import { Composer } from "./composer.js";
import { Pending } from "./outbox.js";
import { ProjectPicker, placeOf } from "./projects.js";

export function NewChat({ machine, subject }) {
  const place = placeOf(machine, subject);
  const id = useMemo(() => newId(10), []);
  const open = () => machine.call("Conversations.Open", { place, new: true, new_id: id });
  const { value: opened, error } = useLoaded(machine.news, open, touching("settings"));
  if (!machine.can("Conversations.Send")) {
    return html`<${Empty} icon="eye" title=${machine.name}>
      This device can read what happens there, but cannot send messages. Choose a conversation or the board.
    <//>`;
  }
  if (error) {
    return html`<${Heading} title="New conversation"><${ProjectPicker} machine=${machine} place="new" /><//><${Waiting} error=${error} />`;
  }
  if (!opened) return html`<${Waiting} />`;
  const project = opened.conversation.scratch ? "" : opened.conversation.workspace;
  return html`<div class="chat fresh">
    <${Heading} title="New conversation" />
    <div class="dock">
      <h2>What shall we work on?</h2>
      <p class="where">
        <${ProjectPicker} machine=${machine} place="new" project=${project} />
        ${opened.branch && html`<span><${Icon} name="branch" />${opened.branch}</span>`}
        <span><${Icon} name="machine" />${machine.name}</span>
      </p>
      <${Pending} machine=${machine} slot="new:${project}" />
      <${Composer} machine=${machine} opened=${opened} slot="new:${project}" place=${place} />
      <p class="hint">It runs on ${machine.name}, and goes on if you close this page.</p>
    </div>
  </div>`;
}
