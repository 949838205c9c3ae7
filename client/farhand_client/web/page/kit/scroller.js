// Scrolls a journal: it keeps to the end, loads pages at either edge, and never moves what is being read.

import { Button, Waiting } from "./parts.js";
import { attempt } from "./toasts.js";
import { html, useLayoutEffect, useRef, useSource, useState } from "./view.js";

const NEAR_EDGE = 400;
const AT_END = 40;

/** `children` is a function that gives the entries, each with a key. */
export function Scroller({ journal, label, children }) {
  useSource(journal);
  const [, draw] = useState();
  const [frame, list, top] = [useRef(), useRef(), useRef(0)];
  const anchor = journal.following ? null : firstInView(frame.current, list.current);

  const moveTo = (offset) => {
    frame.current.scrollTop = offset;
    top.current = frame.current.scrollTop;
  };
  const toEnd = () => journal.following && frame.current && moveTo(frame.current.scrollHeight);
  const loadEdges = () => {
    const { scrollTop, scrollHeight, clientHeight } = frame.current;
    if (!clientHeight) return;
    if (journal.hasNewer && scrollHeight - scrollTop - clientHeight < NEAR_EDGE) attempt(() => journal.newer());
    else if (journal.hasOlder && scrollTop < NEAR_EDGE && !(journal.following && journal.isFull))
      attempt(() => journal.older());
  };
  const scrolled = () => {
    // The last scroll may be told after the view has gone.
    if (!frame.current) return;
    const { scrollTop, scrollHeight, clientHeight } = frame.current;
    const isAtEnd = scrollHeight - scrollTop - clientHeight < AT_END && !journal.hasNewer;
    // Only a move upwards is the reader's wish to leave the end. Growth is not.
    const following = isAtEnd || (journal.following && scrollTop >= top.current);
    top.current = scrollTop;
    if (following !== journal.following) draw({});
    journal.following = following;
    loadEdges();
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(toEnd);
    for (const each of [frame, list]) observer.observe(each.current);
    return () => observer.disconnect();
  }, [journal]);
  useLayoutEffect(() => {
    if (anchor?.element.isConnected) moveTo(frame.current.scrollTop + anchor.element.offsetTop - anchor.offset);
    toEnd();
    if (journal.following) loadEdges();
  });

  const latest = () => journal.latest().then(() => draw({}));
  return html`<div class="scroller">
    <div class="frame" ref=${frame} onScroll=${scrolled} tabindex="0" role="log" aria-live="off" aria-label=${label}>
      ${journal.hasOlder && html`<p class="older"><${Button} act=${() => journal.older()}>Earlier<//></p>`}
      <div class="entries" ref=${list}>
        ${journal.ready && !journal.error ? children() : html`<${Waiting} error=${journal.error} />`}
      </div>
    </div>
    ${!journal.following && html`<${Button} kind="latest" icon="down" label="Go to the latest" act=${latest} />`}
  </div>`;
}

function firstInView(frame, list) {
  const element = list && [...list.children].find((each) => each.offsetTop + each.offsetHeight > frame.scrollTop);
  return element && { element, offset: element.offsetTop };
}
