// A conversation's events, and then what is still being made.

import { Markdown } from "../kit/markdown.js";
import { Scroller } from "../kit/scroller.js";
import { html } from "../kit/view.js";
import { Call, Entry } from "./entries.js";

/** `children` follow the newest event. */
export function Transcript({ journal, device, running, isSeat, children }) {
  const { machine, conversation } = journal;
  const entries = () => {
    const asked = new Map();
    // What a call changed is told just before its result.
    let changes;
    const shown = journal.events.map((event) => {
      if (event.question_asked) asked.set(event.question_asked.id, event.question_asked);
      if (event.files_changed || event.tool_started || event.reply) changes = event.files_changed;
      return html`<${Entry} key=${event.number} event=${event} machine=${machine} conversation=${conversation}
        device=${device} isSeat=${isSeat} question=${asked.get(event.question_closed?.id)} changes=${event.tool_result && changes} />`;
    });
    return journal.hasNewer ? [shown] : [shown, html`<${Making} journal=${journal} running=${running} />`, children];
  };
  return html`<${Scroller} journal=${journal} label="Conversation">${entries}<//>`;
}

function Making({ journal, running }) {
  const { PART_TEXT: text, PART_REASONING: reasoning, PART_OUTPUT: output } = journal.live;
  const last = journal.events.findLast((event) => event.tool_started || event.tool_result || event.turn_ended);
  if (text) return html`<div class="reply" aria-busy="true"><${Markdown} text=${text} /></div>`;
  if (last?.tool_started) {
    return html`<div class="running">
      <div class="call"><${Call} call=${last.tool_started} />${running && html`<i class="spinner" />`}</div>
      ${output && html`<pre class="output">${output.trimEnd().split("\n").slice(-8).join("\n")}</pre>`}
    </div>`;
  }
  return (
    running && html`<p class="thinking"><i class="spinner" /><span>${reasoning?.slice(-200) ?? "Working…"}</span></p>`
  );
}
