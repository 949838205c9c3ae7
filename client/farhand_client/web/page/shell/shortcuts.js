// The keys that work everywhere, outside a field.

import { Form, show } from "../kit/dialogs.js";
import { Facts } from "../kit/parts.js";
import { html, useEffect } from "../kit/view.js";

const KEYS = [
  ["/", "Search conversations"],
  ["c", "A new conversation"],
  ["i  b  a", "Needs you, the board, automations"],
  ["n  s  d", "Notifications, spend, devices"],
  ["Enter", "Send. During a turn, steer it"],
  ["Alt+Enter", "Queue a message for after the turn"],
  ["Shift+Enter", "A new line"],
  ["Esc", "Leave the message box, or close a dialog"],
  ["Arrows", "On the board, go from card to card. In a diff, from line to line"],
  ["Shift+Arrows", "On the board, move a card"],
  ["Ctrl+Enter", "Submit a form or a comment"],
];

export function showKeys() {
  const rows = KEYS.map(([keys, words]) => [keys.split("  ").map((key) => html`<kbd>${key}</kbd>`), words]);
  show(html`<${Form} title="Keys"><${Facts} rows=${rows} /><//>`);
}

export function useShortcuts(setDrawer) {
  useEffect(() => {
    const press = (event) => {
      const { key, target, ctrlKey, metaKey, altKey } = event;
      if (key === "Escape") setDrawer(false);
      if (ctrlKey || metaKey || altKey || target.closest("input, textarea, select, dialog")) return;
      // The sidebar has only the places that this device may see.
      const link = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
        (each) => each.getAttribute("aria-keyshortcuts") === key,
      );
      if (key === "/") {
        setDrawer(true);
        requestAnimationFrame(() => document.querySelector("input[type=search]")?.focus());
      } else if (key === "?") showKeys();
      else if (link) link.click();
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}
