// A task's whole story, in order.

import { Icon } from "../kit/icons.js";
import { Markdown } from "../kit/markdown.js";
import { Fold } from "../kit/parts.js";
import { address } from "../kit/route.js";
import { Scroller } from "../kit/scroller.js";
import { classes, html } from "../kit/view.js";
import { clock, dotted, literal } from "../kit/words.js";
import { Brief, Mark } from "./approach.js";
import { Check, Verdict } from "./proofs.js";

// The icon, the tone, and the title where the text's first line is not that.
const KINDS = {
  KIND_BRIEF: ["flag", "", ({ brief }) => (brief.revision > 1 ? `Brief, revision ${brief.revision}` : "Brief")],
  KIND_ASSIGNED: ["play", "", ({ seat }) => `${seat} begins`],
  KIND_REPORT: ["chat", "", ({ seat }) => `${seat} reports`],
  KIND_PLAN: ["flag", "", ({ seat }) => `${seat}'s plan`],
  KIND_VERDICT: ["eye", "", ({ seat }) => `${seat}'s verdict`],
  KIND_CHECK: ["terminal", "", () => "The engine ran"],
  KIND_MESSAGE: ["chat", "", ({ seat }) => `Message from ${seat}`],
  KIND_COMMENT: ["chat", "", () => "Comment"],
  KIND_TEST_NOTE: ["flask", "", () => "Test note"],
  KIND_GUIDANCE: ["compass", "", () => "Guidance recorded"],
  KIND_CHANGES_REQUESTED: ["pen", "warn", () => "Changes requested"],
  KIND_RESULT: ["spark", "accent"],
  KIND_APPROVED: ["check", "good"],
  KIND_DELIVERED: ["branch", "good"],
  KIND_HALTED: ["alert", "warn"],
};

export function Feed({ journal, approach, children }) {
  const entries = () => [
    journal.events.map(
      (event) => html`<${Entry} key=${event.number} machine=${journal.machine} event=${event} approach=${approach} />`,
    ),
    !journal.hasNewer && children,
  ];
  return html`<${Scroller} journal=${journal} label="Feed">${entries}<//>`;
}

function Entry({ machine, event, approach }) {
  const entry = event.feed;
  const [icon, tone, titled] = KINDS[entry.kind] ?? [];
  const [first, ...rest] = entry.text.split("\n");
  const title = titled?.(entry) ?? first;
  const on = titled && entry.device && entry.result > 0 && `result ${entry.result}`;
  return html`<article class=${classes("entry", !icon && "minor")}>
    ${entry.seat && icon ? html`<${Mark} approach=${approach} name=${entry.seat} />` : html`<span class="mark plain ${tone}">${icon && html`<${Icon} name=${icon} />`}</span>`}
    <div>
      <h3>${title} <small>${dotted(on, !title.includes(entry.device) && entry.device, clock(event.time))}</small></h3>
      <${Body} machine=${machine} entry=${entry} text=${titled ? entry.text : rest.join("\n").trim()} />
    </div>
  </article>`;
}

function Body({ machine, entry, text }) {
  if (entry.brief) return html`<${Brief} brief=${entry.brief} />`;
  if (entry.check) return html`<${Check} check=${entry.check} />`;
  if (entry.verdict) return html`<${Verdict} verdict=${entry.verdict} />`;
  if (entry.kind === "KIND_ASSIGNED") {
    return html`<${Fold} kind="step" summary=${html`<span>What it was told</span>`}>${() => html`
      <pre class="output">${text}</pre><a href=${address(machine, "chat", entry.conversation)}>See its work</a>`}
    <//>`;
  }
  return html`
    ${text && (entry.seat && !entry.device ? html`<${Markdown} text=${text} />` : html`<p class="verbatim">${text}</p>`)}
    ${entry.comments.map(({ path, line, text }) => html`<p class="verbatim quoted"><code>${literal(path)}${line > 0 && `:${line}`}</code> ${text}</p>`)}`;
}
