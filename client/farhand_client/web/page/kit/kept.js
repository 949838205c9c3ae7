// What outlasts a reload, in the browser's storage for this origin. All tabs share it.

import { Source, useLayoutEffect, useState } from "./view.js";

export const storage = new Source();
// What the browser had no room for. It lasts as long as the tab.
const overflow = new Map();
addEventListener("storage", (event) => storage.changed(event.key));

export function kept(name, otherwise) {
  return JSON.parse(overflow.get(name) ?? localStorage.getItem(name)) ?? otherwise;
}

/** Without a value, it is forgotten. */
export function keep(name, value) {
  overflow.delete(name);
  try {
    if (value === undefined) localStorage.removeItem(name);
    else localStorage.setItem(name, JSON.stringify(value));
  } catch {
    overflow.set(name, JSON.stringify(value));
  }
  storage.changed(name);
}

export function keptUnder(prefix) {
  const names = new Set([...Object.keys(localStorage), ...overflow.keys()]);
  return [...names].filter((name) => name.startsWith(prefix)).map((name) => kept(name));
}

/** As useState. An empty text or list takes no room. */
export function useKept(name, otherwise) {
  const [, draw] = useState();
  useLayoutEffect(() => storage.listen((changed) => changed === name && draw({})), [name]);
  const set = (next) => {
    const value = typeof next === "function" ? next(kept(name, otherwise)) : next;
    keep(name, value?.length === 0 ? undefined : value);
  };
  return [kept(name, otherwise), set];
}
