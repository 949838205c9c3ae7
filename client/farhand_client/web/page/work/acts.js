// What a person can do to a task, on the board or on its page.

import { ModelList } from "../chat/models.js";
import { confirm, Field, Form, linesOf, show } from "../kit/dialogs.js";
import { toast } from "../kit/toasts.js";
import { html } from "../kit/view.js";
import { touching, useLoaded } from "../link/loaded.js";
import { hasBegun, hasEnded, isHalted } from "./standing.js";

const WHEN = [
  ["WHEN_BACKLOG", "Into Backlog"],
  ["WHEN_UP_NEXT", "Into Up next"],
  ["WHEN_NOW", "Start it now"],
];

export const canStart = (task) =>
  !task.blocked_by.length && (!hasBegun(task) || isHalted(task) || task.state === "STATE_CANCELLED");

export function taskItems(machine, task) {
  if (!machine.can("Tasks.Start")) return [];
  const send = (method, fields) => machine.call(method, { key: task.key, ...fields });
  const stop = () =>
    confirm(`Stop ${task.key}?`, "Its work is kept, and starting it again goes on from there.", "Stop it", () =>
      send("Tasks.Stop"),
    );
  const publish = async () => toast((await send("Tasks.Publish")).text);
  const push = () => confirm(`Push ${task.branch}?`, "All its commits go to its remote.", "Push", publish, "primary");
  return [
    canStart(task) && ["play", hasBegun(task) ? "Resume" : "Start now", () => send("Tasks.Start")],
    task.state === "STATE_BACKLOG" && ["right", "Move to Up next", () => send("Tasks.Move", { to: "STATE_UP_NEXT" })],
    task.state === "STATE_UP_NEXT" && ["archive", "Move to Backlog", () => send("Tasks.Move", { to: "STATE_BACKLOG" })],
    !hasBegun(task) && ["send", "Move to the top", () => send("Tasks.Move", { top: true })],
    task.status === "STATUS_RUNNING" && ["pause", "Pause", () => send("Tasks.Pause")],
    !hasEnded(task) && ["pen", "Edit", () => edit(machine, task.key)],
    task.commit && task.branch && ["branch", "Push", push],
    !hasEnded(task) && ["stop", "Stop", stop],
  ];
}

async function edit(machine, key) {
  const { task, brief, approach } = await machine.call("Tasks.Show", { key });
  const before = {
    outcome: brief.outcome,
    criteria: brief.criteria.join("\n"),
    checks: approach.checks.join("\n"),
    model: task.model,
  };
  const submit = (after) => {
    const changed = Object.entries(after)
      .filter(([name, value]) => value !== before[name])
      .map(([name, value]) => [name, ["criteria", "checks"].includes(name) ? { words: linesOf(value) } : value]);
    return changed.length > 0 && machine.call("Tasks.Edit", { key, ...Object.fromEntries(changed) });
  };
  show(
    html`<${Form} title="Edit ${key}" verb="Save" submit=${submit}><${BriefFields} machine=${machine} values=${before} /><//>`,
  );
}

function BriefFields({ machine, values = {} }) {
  return html`
    <${Field} label="Outcome" name="outcome" rows="4" value=${values.outcome} required placeholder="What should be so when it is done?" />
    <${Field} label="Criteria" hint="one on each line" name="criteria" rows="2" value=${values.criteria} />
    <${Field} label="Checks" hint="a command on each line" name="checks" rows="1" value=${values.checks} placeholder="The project's" />
    <${Field} label="Model" name="model" list="models" value=${values.model} placeholder="The default" />
    <${ModelList} machine=${machine} />`;
}

export function NewTask({ machine, project }) {
  const place = { workspace: project };
  const { value: teams } = useLoaded(machine.news, () => machine.call("Teams.List", { place }), touching());
  const { value: found } = useLoaded(machine.news, () => machine.call("Projects.Repositories", { place }), touching());
  const repositories = Object.keys(found?.paths ?? {}).sort();
  const submit = ({ outcome, criteria, checks, after, ...rest }) =>
    machine.call("Tasks.Add", {
      ...rest,
      place,
      brief: { outcome, criteria: linesOf(criteria) },
      checks: linesOf(checks),
      after: after.split(/[\s,]+/).filter(Boolean),
    });
  const crews = [["", "One agent"], ...(teams?.templates ?? []).map(({ approach }) => [approach.name, approach.name])];
  return html`<${Form} title="New task" verb="Add" submit=${submit}>
    <${BriefFields} machine=${machine} />
    <div class="fields">
      <${Field} label="Team" name="team" choices=${crews} />
      <${Field} label="After" name="after" placeholder="Keys of tasks" />
      <${Field} label="Where" name="when" choices=${WHEN} />
    </div>
    ${repositories.length > 1 && html`<${Field} label="Repository" name="repo" choices=${repositories.map((each) => [each, each])} />`}
  <//>`;
}
