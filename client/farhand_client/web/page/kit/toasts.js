// Passing word of what was done, or why it was not.

import { html, Source, useSource } from "./view.js";

const board = new Source();
let toasts = [];

export function toast(text, tone = "") {
  const made = { text, tone };
  toasts = [...toasts.filter((each) => each.text !== text).slice(-2), made];
  board.changed();
  setTimeout(() => remove(made), tone ? 15000 : 4000);
}

export async function attempt(act) {
  try {
    await act();
  } catch (error) {
    toast(error.message, "bad");
  }
}

function remove(gone) {
  toasts = toasts.filter((each) => each !== gone);
  board.changed();
}

export function Toasts() {
  useSource(board);
  return html`<div class="toasts" role="status">
    ${toasts.map((each) => html`<button class="toast ${each.tone}" onClick=${() => remove(each)}>${each.text}</button>`)}
  </div>`;
}
