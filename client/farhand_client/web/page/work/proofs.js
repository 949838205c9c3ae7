// What speaks for a result or against it: a check that the engine ran, and a reviewer's verdict.

import { Icon } from "../kit/icons.js";
import { Badge, Fold } from "../kit/parts.js";
import { html } from "../kit/view.js";
import { dotted, duration, literal } from "../kit/words.js";

const DECISIONS = {
  DECISION_APPROVE: ["Approves", "good"],
  DECISION_REVISE: ["Asks for changes", "warn"],
  DECISION_BLOCK: ["Blocks", "bad"],
};

export function Check({ check, open }) {
  const summary = html`<span class=${check.passed ? "good" : "bad"}><${Icon} name=${check.passed ? "check" : "close"} /></span>
    <span class="subject">${literal(check.command)}</span>
    <small>${dotted(check.passed ? "passed" : check.summary || "failed", duration(check.seconds))}</small>`;
  return html`<${Fold} kind="step" summary=${summary} open=${open || !check.passed}>
    ${() => html`<pre class="output" tabindex="0">${`$ ${literal(check.command)}\n${check.output}`}</pre>`}
  <//>`;
}

/** The findings stand word for word. */
export function Verdict({ verdict }) {
  const [words, tone] = DECISIONS[verdict.decision] ?? ["No verdict", "warn"];
  const subject = verdict.plan ? `plan ${verdict.plan.slice(0, 8)}` : `tree ${verdict.tree.slice(0, 8)}`;
  return html`<div class="verdict">
    <p><${Badge} tone=${tone}>${words}<//> <small>${dotted(verdict.model, subject)}</small></p>
    ${verdict.findings && html`<p class="verbatim">${verdict.findings}</p>`}
  </div>`;
}
