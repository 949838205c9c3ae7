// Each kind of a conversation's events, as it is shown. An unknown kind is passed over.

import { Icon } from "../kit/icons.js";
import { Markdown } from "../kit/markdown.js";
import { Media } from "../kit/media.js";
import { Fold } from "../kit/parts.js";
import { address } from "../kit/route.js";
import { classes, html, steady } from "../kit/view.js";
import { capital, clock, compact, count, dollars, dotted, duration, literal } from "../kit/words.js";
import { Hunks } from "../work/hunks.js";
import { Message } from "./message.js";

const ICONS = new Map(
  Object.entries({
    bash: "terminal",
    read: "file",
    write: "pen",
    edit: "pen",
    grep: "search",
    glob: "search",
    ls: "folder",
  }),
);
// Their question, checklist or card says it all.
const SILENT = ["ask", "track", "propose_approach"];
const SHORT_DIFF = 24;
// How a job tells of the media that it has made.
const WROTE = /\bWrote (.+?) \([^()]+\)/g;
const FROM_ENGINE = "[From Farhand, not from the user.] ";

const aside = (icon, words, tone) =>
  html`<p class=${classes("aside", tone)}><${Icon} name=${icon} /><span>${words}</span></p>`;
const folded = (icon, name, subject, body) => html`<${Fold} kind="step"
  summary=${html`<${Icon} name=${icon} /><b>${name}</b><span class="subject plain">${subject}</span>`}>${body}<//>`;

const KINDS = {
  user_message(message, { machine, conversation, device, event, isSeat }) {
    const note = dotted(message.device !== device && message.device, clock(event.time));
    if (!message.from_engine && !isSeat) return html`<${Message} message=${message} note=${note} />`;
    const told = message.text.replace(FROM_ENGINE, "").trim();
    const paths = [...told.matchAll(WROTE)].map((found) => found[1]);
    return [
      folded("inbox", "Told the agent", told.slice(0, 200), () => html`<pre class="output">${told}</pre>`),
      html`<${Media} machine=${machine} conversation=${conversation} paths=${paths} />`,
    ];
  },
  reply: ({ text, reasoning }, { machine, conversation }) => [
    reasoning.trim() &&
      folded(
        "spark",
        "Thought",
        reasoning.slice(0, 200),
        () => html`<div class="thought"><${Markdown} text=${reasoning} /></div>`,
      ),
    text.trim() &&
      html`<div class="reply"><${Markdown} text=${text} machine=${machine} conversation=${conversation} /></div>`,
  ],
  tool_result(done, { machine, conversation, changes }) {
    if (SILENT.includes(done.name) && !done.failed) return null;
    const summary = html`<${Call} call=${done} /><small class=${classes(done.failed && "bad")}>${done.summary}</small>`;
    const isShort = Boolean(done.diff) && done.diff.split("\n").length <= SHORT_DIFF;
    return html`<${Fold} kind="step" summary=${summary} open=${isShort}>
      ${() => (done.diff ? html`<${Hunks} patch=${done.diff} />` : html`<pre class="output" tabindex="0">${done.name === "bash" && `$ ${literal(done.subject)}\n`}${done.text}</pre>`)}
    <//><${Media} machine=${machine} conversation=${conversation} paths=${[...new Set([done.changed, ...(changes?.paths ?? [])])]} />`;
  },
  purchase: ({ model, usage }) =>
    aside("spark", dotted(`Made by ${model}`, usage?.cost_usd && dollars(usage.cost_usd))),
  question_closed({ choice, words, device }, { question }) {
    if (!choice) return null;
    const about = question?.kind === "ask" && question.text;
    return aside("person", dotted(about, `${device}: ${choice}`, words));
  },
  notice: ({ text, until }) => aside("alert", until ? `${text} The turn goes on at ${clock(until)}.` : text),
  message_dropped: ({ by, device }) =>
    aside(
      "close",
      by ? `${by} cancelled a queued message.` : `${device} was revoked, so the model will not see its message.`,
    ),
  compacted: (done) =>
    folded(
      "book",
      "Summarised",
      `from ${compact(done.tokens_before)} tokens to ${compact(done.tokens_after)}`,
      () => html`<div class="thought"><${Markdown} text=${done.summary} /></div>`,
    ),
  rewound: ({ device, text }) => aside("clock", `${device}: ${text}`),
  remembered: (note) => aside("pen", `Remembered: ${note.text}`),
  recalled: ({ notes }) =>
    notes.length > 0 &&
    folded(
      "book",
      "Recalled",
      count(notes.length, "note"),
      () => html`<pre class="output">${notes.map((note) => note.text).join("\n")}</pre>`,
    ),
  card(card, { machine }) {
    const words = card.outcome || `The lead proposes ${card.approach.name}.`;
    return aside("team", card.task ? html`<a href=${address(machine, "task", card.task)}>${words}</a>` : words);
  },
  turn_ended({ stop, error, seconds, usage }) {
    const used = dotted(
      duration(seconds),
      usage?.tokens_in && `${compact(usage.tokens_in)} in, ${compact(usage.tokens_out)} out`,
      usage?.cost_usd && dollars(usage.cost_usd),
    );
    return [error && aside("alert", error, stop !== "STOP_INTERRUPTED" && "bad"), html`<p class="ending">${used}</p>`];
  },
};

export const Entry = steady((props) => {
  const kind = Object.keys(KINDS).find((kind) => kind in props.event);
  return kind && KINDS[kind](props.event[kind], props);
});

export function Call({ call }) {
  return html`<${Icon} name=${ICONS.get(call.name) ?? "zap"} /><b>${capital(call.name.replace(/_+/g, " "))}</b>
    <span class="subject" title=${call.subject}>${literal(call.subject)}</span>`;
}
