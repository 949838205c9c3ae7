// What lies ahead in a conversation: the agent's checklist, and the messages that wait their turn.

import { Icon } from "../kit/icons.js";
import { Button, Fold } from "../kit/parts.js";
import { html } from "../kit/view.js";
import { word } from "../kit/words.js";

export function Checklist({ checklist }) {
  const items = checklist?.items ?? [];
  if (!items.length) return null;
  const done = items.filter((item) => item.mark === "MARK_DONE").length;
  const doing = items.find((item) => item.mark === "MARK_DOING");
  const summary = html`<${Icon} name="check" /><b>${done} of ${items.length}</b><span class="subject">${doing?.text}</span>`;
  return html`<${Fold} kind="checklist" summary=${summary}>
    ${() => html`<ul>${items.map((item) => html`<li class=${word(item.mark)}>${item.text}</li>`)}</ul>`}
  <//>`;
}

export function Queue({ machine, conversation, queued }) {
  return queued.map(({ number, message_queued }) => {
    const take = (send) => machine.call("Conversations.Unqueue", { conversation, number, send });
    return html`<div class="strip" key=${number}>
      <b class="key">Queued</b><span>${message_queued.message.text}</span>
      ${
        machine.can("Conversations.Unqueue") &&
        html`
        <${Button} icon="send" label="Send now" act=${() => take(true)} />
        <${Button} icon="close" label="Cancel this message" act=${() => take(false)} />`
      }
    </div>`;
  });
}
