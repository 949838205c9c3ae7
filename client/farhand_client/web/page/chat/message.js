// A person's message, and a file that goes with one.

import { Icon } from "../kit/icons.js";
import { classes, html } from "../kit/view.js";
import { compact, literal } from "../kit/words.js";

export function Message({ message, note, pending }) {
  const text = message.compact ? `/compact ${message.text}` : message.shell ? `! ${message.text}` : message.text;
  return html`<div class=${classes("message", pending && "pending")}>
    ${message.attachments?.length > 0 && html`<div class="chips">${message.attachments.map((file) => html`<${Chip} file=${file} />`)}</div>`}
    ${text && html`<p dir="auto">${text}</p>`}
    <small>${note}</small>
  </div>`;
}

export function Chip({ file, children }) {
  return html`<span class="chip">
    <${Icon} name="file" /><span>${literal(file.name)}</span>${file.size > 0 && html`<small>${compact(file.size)}B</small>`}${children}
  </span>`;
}
