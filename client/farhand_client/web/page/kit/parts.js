// Small pieces that every place uses.

import { Icon } from "./icons.js";
import { attempt } from "./toasts.js";
import { classes, html, useEffect, useRef, useState } from "./view.js";

/**
 * While `act` runs, a second press does nothing. A failure becomes a toast. With `once`, the second
 * half of a double click does nothing either: the first may have been on what stood here before.
 */
export function Button({ act, icon, label, kind, once, children, ...rest }) {
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  const press = async (event) => {
    if (running.current || (once && event.detail > 1)) return;
    running.current = true;
    setBusy(true);
    await attempt(act);
    running.current = false;
    setBusy(false);
  };
  return html`<button type="button" class=${classes("button", kind, !children && "bare")}
    aria-label=${label} title=${label} aria-busy=${busy} onClick=${press} ...${rest}>
    ${icon && html`<${Icon} name=${icon} />`}${children}
  </button>`;
}

export function Switch({ on, act, children }) {
  return html`<${Button} kind="switch" role="switch" aria-checked=${on} act=${act}><i />${children}<//>`;
}

/** `choices` are [value, words] pairs. */
export function Choice({ label, choices, value, choose, kind = "segments" }) {
  return html`<div class=${kind} role="group" aria-label=${label}>
    ${choices.map(
      ([each, words]) => html`<button type="button" aria-pressed=${each === value}
      onClick=${() => attempt(() => choose(each))}>${words}</button>`,
    )}
  </div>`;
}

/** A style that gives each of a series a colour far from its neighbours'. */
export const hued = (index) => ({ "--hue": (265 + 137.5 * index) % 360 });

export const Badge = ({ tone, children }) => html`<span class=${classes("badge", tone)}>${children}</span>`;

export function Empty({ icon, title, children }) {
  return html`<div class="empty">
    <span class="emblem"><${Icon} name=${icon} /></span><h2>${title}</h2><p>${children}</p>
  </div>`;
}

/** What stands in for something that is still loading, or could not be loaded. */
export function Waiting({ error }) {
  if (error) return html`<${Empty} icon="alert" title="That could not be loaded">${error.message}<//>`;
  return html`<div class="loading" role="status" aria-label="Loading"><i class="spinner" /></div>`;
}

/** A place's top line. */
export function Heading({ title, about, children }) {
  useEffect(() => {
    document.title = `${title} · Farhand`;
  }, [title]);
  return html`<header class="heading">
    <div><h1>${title}</h1>${about && html`<p>${about}</p>`}</div>
    <div class="actions">${children}</div>
  </header>`;
}

/** `rows` are [name, value] pairs. Those without a value are left out. */
export function Facts({ rows }) {
  return html`<dl class="facts">
    ${rows.filter(([, value]) => value).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}
  </dl>`;
}

/** `children` is a function, called only while it is open. */
export function Fold({ summary, open = false, kind, children }) {
  const [shown, setShown] = useState(open);
  return html`<details class=${classes("fold", kind)} open=${shown} onToggle=${(event) => setShown(event.target.open)}>
    <summary>${summary}<span class="chevron"><${Icon} name="right" /></span></summary>
    ${shown && children()}
  </details>`;
}

/** Draws the view again every so many seconds, if that is not 0. */
export function useTick(seconds) {
  const [, draw] = useState();
  useEffect(() => {
    const timer = seconds && setInterval(() => draw({}), seconds * 1000);
    return () => clearInterval(timer);
  }, [seconds]);
}
