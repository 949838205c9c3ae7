// Automations by project, and one with its recipe and its history.

import { confirm, Form, Menu, show } from "../kit/dialogs.js";
import { Icon } from "../kit/icons.js";
import { Code } from "../kit/markdown.js";
import { Badge, Button, Empty, Heading, Switch, useTick, Waiting } from "../kit/parts.js";
import { address, go } from "../kit/route.js";
import { html, useState } from "../kit/view.js";
import { capital, clock, dotted, leaf, span, word } from "../kit/words.js";
import { useLoaded } from "../link/loaded.js";
import { Approach, Brief, commands, YOLO } from "../work/approach.js";
import { Standing } from "../work/standing.js";
import { kindOf, TriggerForm, triggerWords } from "./triggers.js";

const ICONS = { cron: "clock", once_at: "clock", webhook: "zap", backlog: "inbox" };
const touches = (event) => event.changed === "automations" || event.task_changed?.automation;
// For the automation as it is on the screen.
const command = (machine, method, row) => machine.call(`Automations.${method}`, { id: row.id, hash: row.hash });

export function Automations({ machine, subject }) {
  useTick(30);
  return subject ? html`<${One} machine=${machine} id=${subject} />` : html`<${All} machine=${machine} />`;
}

function All({ machine }) {
  const { value: rows, error } = useLoaded(machine.news, () => machine.all("Automations.List", "automations"), touches);
  if (!rows) return html`<${Waiting} error=${error} />`;
  return html`<${Heading} title="Automations" about="Reviewed work that starts by itself" />
    <div class="sheet"><div>
      ${!rows.length && html`<${Empty} icon="zap" title="No automations yet">Open a task that went well, and choose "Automate this".<//>`}
      ${[...Map.groupBy(rows, (row) => row.project)].map(
        ([project, own]) => html`<h2 title=${project}>${leaf(project)}</h2>
        <ul class="list">${own.map(
          (row) => html`<li key=${row.id}>
          <span class="mark plain ${row.state === "STATE_ENABLED" ? "accent" : ""}"><${Icon} name=${ICONS[kindOf(row.trigger)] ?? "zap"} /></span>
          <div>
            <a href=${address(machine, "automations", row.id)}>${row.name}</a>
            <small>${dotted(triggerWords(row.trigger), next(row), runs(row))}</small>
            ${row.problem && html`<small class="bad">${row.problem}</small>`}
          </div>
          <${State} machine=${machine} row=${row} />
        </li>`,
        )}</ul>`,
      )}
    </div></div>`;
}

function next({ state, due, current }) {
  if (current) return `${current} is under way`;
  return (
    state === "STATE_ENABLED" &&
    due > 0 &&
    (due > Date.now() ? `next in ${span((due - Date.now()) / 1000)}` : "due now")
  );
}

const runs = (row) =>
  dotted(
    row.started && `${row.started} started, ${row.finished} finished`,
    row.queued && `${row.queued} queued`,
    row.left && `${row.left} left`,
  );

function State({ machine, row }) {
  const [on, words] = [row.state === "STATE_ENABLED", capital(word(row.state))];
  if (machine.can("Automations.Enable") && (on || (row.state === "STATE_PAUSED" && kindOf(row.trigger)))) {
    return html`<${Switch} on=${on} act=${() => command(machine, on ? "Pause" : "Enable", row)}>${words}<//>`;
  }
  return html`<${Badge} tone=${row.state === "STATE_UNREVIEWED" && "warn"}>${words}<//>`;
}

function One({ machine, id }) {
  const [limit, setLimit] = useState(20);
  const { value, error } = useLoaded(
    machine.news,
    () => machine.call("Automations.Show", { id, limit }),
    touches,
    [],
    limit,
  );
  if (!value) return html`<${Waiting} error=${error} />`;
  const { automation: row, recipe, times, history } = value;
  const more = [
    ["Trigger", triggerWords(row.trigger)],
    ["Address", row.url],
    ["Next times", times.map((time) => clock(Date.parse(time))).join(" · ")],
    ["Set-up", commands(recipe.setup)],
    ["Yolo", recipe.yolo && YOLO],
    ["Repository", recipe.repo],
    ["Hash", html`<code>${row.hash.slice(0, 12)}</code>`],
  ];
  return html`<${Heading} title=${row.name} about=${dotted(leaf(row.project), row.id, next(row), runs(row))}>
      <${State} machine=${machine} row=${row} />
      ${machine.can("Automations.Edit") && html`<${Controls} machine=${machine} row=${row} />`}
    <//>
    <div class="sheet"><div>
      ${row.problem && html`<p class="problem">${row.problem}</p>`}
      <section class="panel"><${Brief} brief=${recipe.brief} /><${Approach} approach=${recipe.approach} more=${more} /></section>
      <h2>History</h2>
      ${
        history.length
          ? html`<ul class="list">${history.map(
              (run) => html`<li key=${run.number}>
        <b class="key">${run.task?.key ?? "–"}</b>
        <div>${run.task ? html`<a href=${address(machine, "task", run.task.key)}>${run.text || run.task.title}</a>` : run.text}</div>
        ${run.task ? html`<${Standing} task=${run.task} />` : html`<${Badge}>${word(run.state)}<//>`}<time>${clock(run.time)}</time>
      </li>`,
            )}</ul>`
          : html`<p class="none">It has not run yet.</p>`
      }
      ${value.more && limit < 1000 && html`<${Button} act=${() => setLimit(limit + 100)}>Earlier<//>`}
    </div></div>`;
}

function Controls({ machine, row }) {
  const save = (trigger) => machine.call("Automations.Edit", { id: row.id, trigger });
  const secret = async () => {
    const { url, secret } = await machine.call("Automations.Secret", { id: row.id });
    show(
      html`<${Form} title="Its webhook"><${Code} language="Address" text=${url} /><${Code} language="Bearer token, or GitHub's secret" text=${secret} /><//>`,
    );
  };
  const remove = () => command(machine, "Remove", row).then(() => go(machine, "automations"));
  const review = () =>
    confirm(
      "Approve this for runs that nobody watches?",
      `Its hash is ${row.hash.slice(0, 12)}.`,
      "Approve",
      () => command(machine, "Review", row),
      "primary",
    );
  const test = async () => go(machine, "task", (await command(machine, "Test", row)).key);
  const items = [
    [
      "clock",
      "When it runs",
      () => show(html`<${TriggerForm} title="What starts a run?" verb="Save" trigger=${row.trigger} save=${save} />`),
    ],
    row.trigger?.webhook && ["shield", "Show its secret", secret],
    [
      "close",
      "Remove",
      () => confirm(`Remove ${row.name}?`, "Its history goes with it. Its runs stay on the board.", "Remove", remove),
    ],
  ];
  return html`
    ${
      row.state === "STATE_UNREVIEWED"
        ? html`<${Button} kind="primary" act=${review}>Review<//>`
        : !row.current && html`<${Button} icon="play" act=${test}>Test<//>`
    }
    <${Menu} label="More" items=${items} />`;
}
