// A task's page: its feed beside what it has made.

import { focusBox } from "../chat/composer.js";
import { draftName, Pending, post } from "../chat/outbox.js";
import { visit } from "../chat/projects.js";
import { Question } from "../chat/question.js";
import { Menu } from "../kit/dialogs.js";
import { useKept } from "../kit/kept.js";
import { Badge, Button, Choice, Heading, Waiting } from "../kit/parts.js";
import { address } from "../kit/route.js";
import { html, useState } from "../kit/view.js";
import { leaf } from "../kit/words.js";
import { TASK, useJournal } from "../link/journal.js";
import { useLoaded } from "../link/loaded.js";
import { automate } from "../places/triggers.js";
import { canStart, taskItems } from "./acts.js";
import { Feed } from "./feed.js";
import { Output } from "./output.js";
import { COLUMNS, hasBegun, hasEnded, Meter, Standing } from "./standing.js";

export function Task({ machine, subject: key }) {
  const journal = useJournal(machine, key, TASK);
  const isMine = (event) => event.task_changed?.key === key.toUpperCase();
  const shown = useLoaded(machine.news, () => machine.call("Tasks.Show", { key }), isMine);
  // Where the two do not fit side by side.
  const [side, setSide] = useState();
  const detail = shown.value;
  if (!detail) return html`<${Waiting} error=${shown.error} />`;
  const { task } = detail;
  visit(machine, task.project);
  const questions = machine.questions.filter((each) => each.task === task.key && each.kind !== "result");
  const chosen = side ?? (task.state === "STATE_IN_REVIEW" ? "output" : "feed");
  const items = [
    ...taskItems(machine, task),
    machine.can("Automations.Add") && !task.automation && ["zap", "Automate this", () => automate(machine, task)],
  ];
  const about = html`<a href=${address(machine, "board", task.project)}>${leaf(task.project)}</a> · ${task.key} · ${COLUMNS[task.state]}
    ${task.conversation && html` · <a href=${address(machine, "chat", task.conversation)}>its conversation</a>`}`;
  return html`
    <${Heading} title=${task.title} about=${about}>
      ${task.commit && html`<${Badge} tone="good">Delivered to ${task.branch || "HEAD"} as ${task.commit.slice(0, 8)}<//>`}
      <${Standing} task=${task} />
      ${
        machine.can("Tasks.Start") &&
        canStart(task) &&
        html`
        <${Button} kind="primary" icon="play" act=${() => machine.call("Tasks.Start", { key })}>${hasBegun(task) ? "Resume" : "Start"}<//>`
      }
      <${Menu} label="More" items=${items} />
    <//>
    <${Choice} kind="segments sides" label="Side" choices=${[["feed", "Feed"], ["output", "Output"]]} value=${chosen} choose=${setSide} />
    <div class="task shows-${chosen}">
      <section class="story" aria-label="Feed">
        <${Feed} journal=${journal} approach=${detail.approach}>
          ${questions.map((each) => html`<${Question} key=${each.id} machine=${machine} question=${each} />`)}
          <${Pending} machine=${machine} slot=${task.key} />
        <//>
        ${hasBegun(task) && html`<p class="activity"><span>${task.activity}</span><${Meter} task=${task} /></p>`}
        ${machine.can("Tasks.Comment") && html`<${Remark} machine=${machine} task=${task} />`}
      </section>
      <${Output} machine=${machine} detail=${detail} />
    </div>`;
}

function Remark({ machine, task }) {
  const [text, setText] = useKept(draftName(machine, task.key), "");
  const send = (method, fields) => () => {
    post(machine, method, task.key, { key: task.key, text, result: task.result, ...fields });
    setText("");
    focusBox();
  };
  const steers = machine.can("Tasks.Steer") && !hasEnded(task) && task.state !== "STATE_IN_REVIEW";
  const disabled = !text.trim();
  const press = ({ key, target, ctrlKey, metaKey }) => {
    if (key === "Escape") target.blur();
    if (key === "Enter" && (ctrlKey || metaKey) && !disabled) send(steers ? "Tasks.Steer" : "Tasks.Comment")();
  };
  return html`<div class="composer">
    <textarea rows="2" aria-label="Remark" value=${text} onInput=${(event) => setText(event.target.value)} onKeyDown=${press}
      placeholder=${steers ? "Guidance for its seats, or a comment" : "A comment. It approves nothing"} />
    <div class="tools">
      <span class="gap" />
      ${task.result > 0 && html`<${Button} kind="quiet" disabled=${disabled} act=${send("Tasks.Comment", { test_note: true })}>Test note<//>`}
      <${Button} kind="quiet" disabled=${disabled} act=${send("Tasks.Comment")}>Comment<//>
      ${steers && html`<${Button} kind="primary" disabled=${disabled} act=${send("Tasks.Steer")}>Steer<//>`}
    </div>
  </div>`;
}
