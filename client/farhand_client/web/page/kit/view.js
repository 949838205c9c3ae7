// The view library, and the two things that the page adds to it.

import { useLayoutEffect, useReducer } from "../vendor/hooks.js";
import htm from "../vendor/htm.js";
import { Component, h } from "../vendor/preact.js";

export { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export { render } from "../vendor/preact.js";
export const html = htm.bind(h);

/** State that lives outside the views. */
export class Source {
  #listeners = new Set();

  /** Returns the way to stop. */
  listen(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  changed(news) {
    for (const listener of [...this.#listeners]) listener(news);
  }
}

/** Draws the view again whenever `source` changes. */
export function useSource(source) {
  const [, draw] = useReducer((count) => count + 1, 0);
  useLayoutEffect(() => source.listen(draw), [source]);
  return source;
}

/** A view that is drawn again only when a property is another object. */
export function steady(View) {
  return class extends Component {
    shouldComponentUpdate(next) {
      return Object.keys(next).some((name) => next[name] !== this.props[name]);
    }
    render() {
      return h(View, this.props);
    }
  };
}

export const classes = (...names) => names.filter(Boolean).join(" ");
