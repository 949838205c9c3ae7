// One file's patch as a table: in one column, or side by side.

import { Button } from "../kit/parts.js";
import { classes, html, useMemo, useState } from "../kit/view.js";
import { literal } from "../kit/words.js";
import { linesOf, paired } from "./patch.js";

const ROWS_AT_ONCE = 600;

/** With `comment`, a line's number is a button that calls it. `below` gives what stands under a line. */
export function Hunks({ patch, split, comment, below }) {
  const [most, setMost] = useState(ROWS_AT_ONCE);
  const rows = useMemo(() => (split ? paired(linesOf(patch)) : linesOf(patch).map((line) => [line])), [patch, split]);
  let isFirst = true;
  const cells = (line, side) => {
    if (!line) return html`<td class="number void" /><td class="void" />`;
    const number = split && !side ? line.old : (line.new ?? line.old);
    const tabindex = isFirst ? 0 : -1;
    isFirst = false;
    return html`<td class="number ${line.kind}">
        ${comment ? html`<button tabindex=${tabindex} aria-label="Comment on ${line.kind === "removed" ? "old line" : "line"} ${line.new ?? line.old}" onClick=${() => comment(line)}>${number}</button>` : number}
      </td><td class="text ${line.kind}">${marked(line)}</td>`;
  };
  const row = (sides) => {
    const width = 2 * sides.length;
    if (sides[0]?.kind === "note")
      return html`<tr><td class="note" colspan=${width}>${literal(sides[0].text)}</td></tr>`;
    const under = below && [...new Set(sides)].filter(Boolean).flatMap(below);
    return html`<tr>${sides.map(cells)}</tr>${under?.length > 0 && html`<tr><td class="under" colspan=${width}>${under}</td></tr>`}`;
  };
  return html`<div class=${classes("hunks", split && "split")} onKeyDown=${step}>
    <table>
      <colgroup><col class="numbers" /><col />${split && html`<col class="numbers" /><col />`}</colgroup>
      <tbody>${rows.slice(0, most).map(row)}</tbody>
    </table>
    ${rows.length > most && html`<${Button} kind="quiet" act=${() => setMost(2 * most)}>${rows.length - most} more lines<//>`}
  </div>`;
}

function marked({ text, span }) {
  const spelt = (part) => literal(part).replace(/\\u000d$/, text.endsWith("\r") ? "␍" : "$&");
  return span
    ? html`${spelt(text.slice(0, span[0]))}<mark>${spelt(text.slice(...span))}</mark>${spelt(text.slice(span[1]))}`
    : spelt(text);
}

/** A file is one stop for Tab, and the arrow keys move among its lines. */
function step(event) {
  const way = { ArrowDown: 1, ArrowUp: -1, ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const stops = [...event.currentTarget.querySelectorAll(".number button")];
  const at = stops.indexOf(event.target);
  if (!way || at < 0) return;
  event.preventDefault();
  const ahead = way > 0 ? stops.slice(at + 1) : stops.slice(0, at).reverse();
  const isBeside = (stop) => stop.closest("tr") === event.target.closest("tr");
  const isAcross = ["ArrowLeft", "ArrowRight"].includes(event.key);
  const inLine = ahead.find((stop) => stop.parentNode.cellIndex === event.target.parentNode.cellIndex);
  (isAcross ? ahead.find(isBeside) : inLine)?.focus();
}
