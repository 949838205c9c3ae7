// A conversation, with its questions and its message box.

import { Menu } from "../kit/dialogs.js";
import { Badge, Heading, Waiting } from "../kit/parts.js";
import { address } from "../kit/route.js";
import { html } from "../kit/view.js";
import { compact, dollars, dotted, leaf } from "../kit/words.js";
import { useJournal } from "../link/journal.js";
import { touching, useLoaded } from "../link/loaded.js";
import { Standing } from "../work/standing.js";
import { Checklist, Queue } from "./ahead.js";
import { Composer, focusBox } from "./composer.js";
import { conversationItems, isInTurn } from "./keeping.js";
import { Pending } from "./outbox.js";
import { visit } from "./projects.js";
import { Question } from "./question.js";
import { Transcript } from "./transcript.js";

const DESCRIBED = touching("message_queued", "message_dropped", "user_message", "checklist", "turn_ended");

export function Chat({ machine, subject: conversation }) {
  const journal = useJournal(machine, conversation);
  const isMine = (event) => [event.conversation_changed?.id, event.conversation_deleted].includes(conversation);
  const opened = useLoaded(machine.news, () => machine.call("Conversations.Open", { conversation }), isMine);
  const { value: whole } = useLoaded(
    journal.news,
    // After the last page, which is wanted sooner.
    () => journal.ready && machine.call("Conversations.Describe", { conversation }),
    DESCRIBED,
  );
  if (!opened.value) return html`<${Waiting} error=${opened.error} />`;
  const { conversation: row, branch, device, window } = opened.value;
  if (!row.scratch && !row.discussion) visit(machine, row.checkout || row.workspace);
  const about = dotted(
    row.discussion || row.scratch ? "No project" : leaf(row.checkout || row.workspace),
    branch,
    whole?.context &&
      (window ? `${Math.ceil((100 * whole.context) / window)}% of the window` : `${compact(whole.context)} tokens`),
    whole?.usage?.cost_usd && dollars(whole.usage.cost_usd),
  );
  return html`<div class="chat">
    <${Heading} title=${row.title || "Untitled"} about=${about}>
      ${row.archived && html`<${Badge}>Archived<//>`}
      ${row.task && html`<a class="button" href=${address(machine, "task", row.task)}>A seat of ${row.task}</a>`}
      <${Menu} label="More" items=${conversationItems(machine, row)} />
    <//>
    <${Transcript} journal=${journal} device=${device} isSeat=${Boolean(row.task)} running=${row.state === "STATE_RUNNING"}>
      ${machine.questions
        .filter((each) => each.conversation === row.id)
        .map((each) => html`<${Question} key=${each.id} machine=${machine} question=${each} answered=${focusBox} />`)}
      <${Pending} machine=${machine} slot=${row.id} journal=${journal} />
    <//>
    <div class="dock">
      ${machine.can("Tasks.List") && html`<${Tasks} machine=${machine} conversation=${row.id} />`}
      ${isInTurn(row) && html`<${Checklist} checklist=${whole?.checklist} />`}
      <${Queue} machine=${machine} conversation=${row.id} queued=${whole?.queued ?? []} />
      ${!row.task && html`<${Composer} machine=${machine} opened=${opened.value} slot=${row.id} journal=${journal} />`}
    </div>
  </div>`;
}

/** The tasks that this conversation asked for, until they end. */
function Tasks({ machine, conversation }) {
  const states = ["STATE_UP_NEXT", "STATE_IN_PROGRESS", "STATE_IN_REVIEW"];
  const list = () => machine.call("Tasks.List", { conversation, states, limit: 4 });
  const { value } = useLoaded(machine.news, list, (event) => event.task_changed?.conversation === conversation);
  return value?.tasks.map(
    (task) => html`<a class="strip" key=${task.key} href=${address(machine, "task", task.key)}>
    <b class="key">${task.key}</b><span>${task.title}</span><${Standing} task=${task} />
  </a>`,
  );
}
