// All that waits for a person on one machine: questions, and tasks that cannot go on.

import { Question } from "../chat/question.js";
import { Empty, Heading } from "../kit/parts.js";
import { address } from "../kit/route.js";
import { html } from "../kit/view.js";
import { touching, useLoaded } from "../link/loaded.js";
import { needsPerson, Standing } from "../work/standing.js";

const MOST_SHOWN = 50;

export function Inbox({ machine }) {
  const begun = () =>
    machine.can("Tasks.List") &&
    machine.all("Tasks.List", "tasks", { states: ["STATE_IN_PROGRESS", "STATE_IN_REVIEW"] });
  const { value } = useLoaded(machine.news, begun, touching("task_changed"));
  const stuck = (value || []).filter((task) => needsPerson(task) && !task.question);
  const { questions } = machine;
  return html`<${Heading} title="Needs you" about=${machine.name} />
    <div class="sheet"><div>
      ${questions.slice(0, MOST_SHOWN).map((each) => html`<${Question} key=${each.id} machine=${machine} question=${each} linked />`)}
      ${questions.length > MOST_SHOWN && html`<p class="none">${questions.length - MOST_SHOWN} more follow as these are answered.</p>`}
      ${
        stuck.length > 0 &&
        html`<ul class="list">${stuck.map(
          (task) => html`<li key=${task.key}>
        <b class="key">${task.key}</b>
        <div><a href=${address(machine, "task", task.key)}>${task.title}</a><small>${task.activity}</small></div>
        <${Standing} task=${task} />
      </li>`,
        )}</ul>`
      }
      ${
        !questions.length &&
        !stuck.length &&
        value !== undefined &&
        html`<${Empty} icon="check" title="Nothing needs you">
        Questions, reviews and tasks that cannot go on gather here.
      <//>`
      }
    </div></div>`;
}
