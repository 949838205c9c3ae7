// Dialogs and menus. The browser's own <dialog> holds the focus, and closes on Escape.

import { Icon } from "./icons.js";
import { Button } from "./parts.js";
import { navigation } from "./route.js";
import { attempt, toast } from "./toasts.js";
import { html, Source, useLayoutEffect, useRef, useSource, useState } from "./view.js";

const stage = new Source();
let shown = null;
navigation.listen(() => show(null));

/** What is shown keeps the properties that it was given: it is about what was on the screen. */
export function show(view) {
  shown = view;
  stage.changed();
}

export function Dialogs() {
  useSource(stage);
  return shown && html`<div key=${shown} class="stage">${shown}</div>`;
}

export function Dialog({ label, kind, place, children }) {
  const element = useRef();
  useLayoutEffect(() => {
    const [dialog, opener] = [element.current, document.activeElement];
    dialog.showModal();
    place?.(dialog);
    return () => {
      dialog.close();
      opener?.focus();
    };
  }, []);
  const leave = (event) => {
    event.preventDefault();
    show(null);
  };
  return html`<dialog ref=${element} class=${kind} aria-label=${label} onCancel=${leave} onKeyDown=${kind && step}
    onClick=${(event) => kind && event.target === element.current && leave(event)}>${children}</dialog>`;
}

/** The arrow keys move among a list's buttons. */
function step(event) {
  const way = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!way) return;
  event.preventDefault();
  const stops = [...event.currentTarget.querySelectorAll("input, button")];
  stops.at((stops.indexOf(document.activeElement) + way) % stops.length).focus();
}

/** `submit` gets the fields by name. If it fails, the form stays, with the cause. */
export function Form({ title, verb, kind = "primary", submit, children }) {
  const [error, setError] = useState("");
  const [busy, setBusy] = useState(false);
  const send = async (event) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    const mine = shown;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      if (shown === mine) show(null);
    } catch (failure) {
      if (shown === mine) setError(failure.message);
      else toast(failure.message, "bad");
    }
    setBusy(false);
  };
  const keys = (event) => {
    if (event.key !== "Enter") return;
    // The key that opened it, held a moment too long, has agreed to nothing.
    if (event.repeat && event.target.tagName !== "TEXTAREA") event.preventDefault();
    else if (event.ctrlKey || event.metaKey) event.currentTarget.requestSubmit();
  };
  return html`<${Dialog} label=${title}>
    <form onSubmit=${send} onKeyDown=${keys}>
      <h2>${title}</h2>
      ${children}
      ${error && html`<p class="problem" role="alert">${error}</p>`}
      <footer>
        ${busy && html`<small role="status">On its way. Closing this does not take it back.</small>`}
        <${Button} act=${() => show(null)}>${submit && !busy ? "Cancel" : "Close"}<//>
        ${submit && html`<button class="button ${kind}" aria-busy=${busy}>${verb}</button>`}
      </footer>
    </form>
  <//>`;
}

/** A labelled control. With `choices`, [value, words] pairs, it is a list; with `rows`, a box. */
export function Field({ label, hint, value = "", choices, ...rest }) {
  let control = html`<${rest.rows ? "textarea" : "input"} defaultValue=${value} autocomplete="off" ...${rest} />`;
  if (choices) {
    control = html`<select ...${rest}>
      ${choices.map(([each, words]) => html`<option value=${each} defaultSelected=${each === value}>${words}</option>`)}
    </select>`;
  }
  return html`<label class="field"><span>${label}${hint && html` <small>${hint}</small>`}</span>${control}</label>`;
}

export const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export function confirm(title, about, verb, submit, kind = "danger") {
  show(html`<${Form} title=${title} verb=${verb} kind=${kind} submit=${submit}><p>${about}</p><//>`);
}

/** `items` are [icon, words, act]. Any that is false is left out, and with none there is no menu. */
export function Menu({ label, items }) {
  const offered = items.filter(Boolean);
  const open = (event) => {
    const from = event.currentTarget.getBoundingClientRect();
    const place = ({ style, offsetWidth, offsetHeight }) => {
      style.left = `${Math.max(8, from.right - offsetWidth)}px`;
      style.top = `${Math.min(from.bottom + 4, innerHeight - offsetHeight - 8)}px`;
    };
    const choose = (act) => {
      show(null);
      attempt(act);
    };
    show(html`<${Dialog} label=${label} kind="menu" place=${place}><div>
      ${offered.map(([icon, words, act]) => html`<button onClick=${() => choose(act)}><${Icon} name=${icon} />${words}</button>`)}
    </div><//>`);
  };
  if (!offered.length) return null;
  return html`<button type="button" class="button bare more" aria-label=${label} title=${label}
    aria-haspopup="dialog" onClick=${open}><${Icon} name="more" /></button>`;
}
