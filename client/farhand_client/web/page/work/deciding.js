// Deciding on a result: approving exactly the one on the screen, or sending it back.

import { Field, Form, show } from "../kit/dialogs.js";
import { Badge, Button, Facts } from "../kit/parts.js";
import { html } from "../kit/view.js";
import { count, dotted, literal } from "../kit/words.js";
import { OUTCOMES } from "./standing.js";

export const isOpen = (task, result) =>
  ["STATUS_REVIEW", "STATUS_HELD"].includes(task.status) && result.number === task.result;

export function Decision({ machine, detail, result, comments, setComments }) {
  const { task, approval } = detail;
  const named = { key: task.key, result: result.number };
  const [outcome, tone] = OUTCOMES[result.outcome] ?? [];
  const share = (all, isGood, verb) => (all.length ? `${all.filter(isGood).length} of ${all.length} ${verb}` : "None");
  const facts = [
    ["Hash", html`<code>${result.hash.slice(0, 12)}</code>`],
    ["Changes", count(result.changed, "file")],
    ["Left out", literal(result.submodules.map((path) => `Changes in the submodule ${path}`).join("\n"))],
    ["Checks", share(result.checks, (each) => each.passed, "passed")],
    ["Reviews", share(result.verdicts, (each) => each.decision === "DECISION_APPROVE", "approve")],
  ];
  const approve = () =>
    show(html`<${Form} title="Approve result ${result.number} of ${task.key}?" verb="Approve and deliver"
    submit=${({ branch }) => machine.call("Tasks.Approve", { ...named, hash: result.hash, branch }).then(() => setComments([]))}>
    <p>The engine commits this diff, and nothing else.</p>
    <${Facts} rows=${facts} />
    <${Field} label="Branch" hint="one that does not exist is made" name="branch" placeholder=${task.branch || "The detached HEAD"} required=${Boolean(task.branch)}
      value=${approval?.result === result.number ? approval.branch : task.branch} />
    ${comments.length > 0 && html`<p class="problem">Your ${count(comments.length, "line comment")} will not be sent.</p>`}
  <//>`);
  const request = async ({ text }) => {
    await machine.call("Tasks.RequestChanges", { ...named, text, comments });
    setComments([]);
  };
  const sendBack = () =>
    show(html`<${Form} title="Request changes to result ${result.number}" verb="Send back" submit=${request}>
    <${Field} label="What should change?" name="text" rows="5" required=${!comments.length}
      hint=${comments.length > 0 && `optional, with your ${count(comments.length, "line comment")}`} />
  <//>`);
  return html`<footer class="decision">
    <p><b>Result ${result.number}</b><code>${result.hash.slice(0, 12)}</code>${outcome && html`<${Badge} tone=${tone}>${outcome}<//>`}</p>
    <${Button} act=${sendBack}>${dotted("Request changes", comments.length)}<//>
    <${Button} kind="primary" icon="check" act=${approve}>${task.status === "STATUS_HELD" ? "Try again" : "Approve"}<//>
  </footer>`;
}
