// A project's board: its columns, the queue's switch, and moving cards by hand or by key.

import { ProjectPicker, placeOf } from "../chat/projects.js";
import { Menu, show } from "../kit/dialogs.js";
import { Icon } from "../kit/icons.js";
import { Badge, Button, Empty, Heading, Switch, Waiting } from "../kit/parts.js";
import { address } from "../kit/route.js";
import { attempt } from "../kit/toasts.js";
import { classes, html, useLayoutEffect, useRef, useState } from "../kit/view.js";
import { count, dotted, word } from "../kit/words.js";
import { useLoaded } from "../link/loaded.js";
import { canStart, NewTask, taskItems } from "./acts.js";
import { COLUMNS, hasBegun, Meter, needsPerson, Standing } from "./standing.js";

const PAGE = 30;
const ORDERED = ["STATE_BACKLOG", "STATE_UP_NEXT"];
const VACANT = {
  STATE_BACKLOG: "Ideas wait here.",
  STATE_UP_NEXT: "The queue starts these, from the top.",
  STATE_IN_PROGRESS: "Each runs in a worktree of its own.",
  STATE_IN_REVIEW: "Nothing lands until you approve it.",
  STATE_DONE: "Delivered work ends here.",
};

export function Board({ machine, subject }) {
  // By column: how many pages beyond the first are shown.
  const [more, setMore] = useState({});
  const touches = (event) =>
    ["board", "settings"].includes(event.changed) ||
    (event.task_changed && (!board || event.task_changed.project === board.project));
  const { value: board, error } = useLoaded(
    machine.news,
    () => load(machine, placeOf(machine, subject), more),
    touches,
    [],
    more,
  );
  const moving = useMoving(machine, board);
  const picker = html`<${ProjectPicker} machine=${machine} place="board" project=${board?.project} />`;
  if (error)
    return html`<${Heading} title="Board">${picker}<//><${Empty} icon="board" title="Choose a project">${error.message}<//>`;
  if (!board) return html`<${Waiting} />`;
  const { project, running, columns } = board;
  const needy = columns.flatMap((column) => column.tasks).filter(needsPerson);
  const switchQueue = () => machine.call("Boards.SetQueue", { place: { workspace: project }, run: !running });
  const queue = running ? "Queue running" : "Queue paused";
  const about = dotted(
    `${count(board.at_once, "task")} at a time`,
    ...board.milestones.map((each) => `${each.name} ${each.done}/${each.tasks}`),
  );
  return html`
    <${Heading} title="Board" about=${about}>
      ${picker}
      ${machine.can("Boards.SetQueue") ? html`<${Switch} on=${running} act=${switchQueue}>${queue}<//>` : html`<${Badge}>${queue}<//>`}
      ${machine.can("Tasks.Add") && html`<${Button} kind="primary" icon="plus" act=${() => show(html`<${NewTask} machine=${machine} project=${project} />`)}>New task<//>`}
    <//>
    ${
      needy.length > 0 &&
      html`<section class="needy" aria-label="Needs you">
      <h2><${Icon} name="flag" />Needs you</h2>
      ${needy.map((task) => html`<a href=${address(machine, "task", task.key)}><b class="key">${task.key}</b><span>${task.title}</span></a>`)}
    </section>`
    }
    <div class="columns" onKeyDown=${moving.press}>
      ${columns
        .filter((column) => column.count || column.state in VACANT)
        .map(
          (column) => html`
        <${Column} key=${column.state} machine=${machine} column=${column} moving=${moving}
          showMore=${() => setMore({ ...more, [column.state]: (more[column.state] ?? 0) + 1 })} />`,
        )}
    </div>`;
}

async function load(machine, place, more) {
  const board = await machine.call("Boards.Show", { place, limit: PAGE });
  for (const column of board.columns) {
    for (let left = more[column.state]; left > 0 && column.next_page; left--) {
      const reply = await machine.call("Tasks.List", {
        place,
        states: [column.state],
        limit: PAGE,
        page: column.next_page,
      });
      Object.assign(column, { tasks: [...column.tasks, ...reply.tasks], next_page: reply.next_page });
    }
  }
  return board;
}

function useMoving(machine, board) {
  const [dragged, drag] = useState(null);
  const [over, setOver] = useState(null);
  // The card that a key has moved. In another column it is a new element, without the focus.
  const followed = useRef();
  const focus = (task) => task && document.getElementById(`card-${task.key}`)?.focus();
  useLayoutEffect(() => {
    if (!followed.current || document.activeElement !== document.body) return;
    focus(followed.current);
    followed.current = undefined;
  }, [board]);

  const takes = (task, state) =>
    ORDERED.includes(state) ? !hasBegun(task) : state === "STATE_IN_PROGRESS" && canStart(task);
  const move = (task, to, where) =>
    attempt(() =>
      ORDERED.includes(to)
        ? machine.call("Tasks.Move", { key: task.key, to, ...where })
        : machine.call("Tasks.Start", { key: task.key }),
    );
  const press = (event) => {
    const [across, down] =
      { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
    const isFocused = (task) => `card-${task.key}` === event.target.id;
    const at = board.columns.findIndex((column) => column.tasks.some(isFocused));
    if (across === undefined || at < 0 || event.altKey || event.metaKey) return;
    event.preventDefault();
    const { tasks, state } = board.columns[at];
    const index = tasks.findIndex(isFocused);
    const [task, neighbour, next] = [tasks[index], tasks[index + down], board.columns[at + across]?.state];
    if (!event.shiftKey) {
      const beyond = across > 0 ? board.columns.slice(at + 1) : board.columns.slice(0, at).reverse();
      const others = beyond.find((column) => column.tasks.length)?.tasks;
      focus(down ? neighbour : (others?.[index] ?? others?.at(-1)));
    } else if (machine.can("Tasks.Move") && !hasBegun(task)) {
      followed.current = task;
      if (across && takes(task, next)) move(task, next);
      if (down && neighbour) move(task, state, { [down < 0 ? "before" : "behind"]: neighbour.key });
    }
  };
  const end = () => {
    drag(null);
    setOver(null);
  };
  return { dragged, drag, over, setOver, takes, move, press, end };
}

function Column({ machine, column, moving, showMore }) {
  const { state, tasks } = column;
  const { dragged, over } = moving;
  const others = tasks.filter((task) => task.key !== dragged?.key);
  const beforeAt = (y) =>
    others.find(({ key }) => {
      const { top, height } = document.getElementById(`card-${key}`).parentNode.getBoundingClientRect();
      return y < top + height / 2;
    })?.key;
  const hover = (event) => {
    if (!dragged || !moving.takes(dragged, state)) return;
    event.preventDefault();
    const before = ORDERED.includes(state) ? beforeAt(event.clientY) : undefined;
    if (over?.state !== state || over.before !== before) moving.setOver({ state, before });
  };
  const drop = (event) => {
    event.preventDefault();
    const before = beforeAt(event.clientY);
    moving.move(dragged, state, before ? { before } : { behind: others.at(-1)?.key });
    moving.end();
  };
  const isOver = over?.state === state;
  return html`<section class=${classes("column", word(state), isOver && "over", dragged && !moving.takes(dragged, state) && "closed")}
    aria-label=${COLUMNS[state]} onDragEnter=${hover} onDragOver=${hover} onDrop=${drop}>
    <h2><i class="dot" />${COLUMNS[state]}<small>${column.count}</small></h2>
    <div class=${classes("cards", isOver && !over.before && "drop-last")}>
      ${tasks.map((task) => html`<${Card} key=${task.key} machine=${machine} task=${task} moving=${moving} />`)}
      ${!tasks.length && html`<p class="none">${VACANT[state]}</p>`}
      ${column.next_page && html`<${Button} kind="quiet" act=${showMore}>${column.count - tasks.length} more<//>`}
    </div>
  </section>`;
}

function Card({ machine, task, moving }) {
  const lift = (event) => {
    event.dataTransfer.setData("text/plain", task.key);
    moving.drag(task);
  };
  const isMovable = machine.can("Tasks.Move") && (!hasBegun(task) || canStart(task));
  return html`<article draggable=${isMovable} onDragStart=${lift} onDragEnd=${moving.end}
    class=${classes("card", needsPerson(task) && "needs", moving.dragged?.key === task.key && "lifted", moving.over?.before === task.key && "drop-before")}>
    <header>
      <b class="key">${task.key}</b><small>${dotted(task.approach !== "solo" && task.approach, task.milestone)}</small>
      <${Menu} label="More for ${task.key}" items=${taskItems(machine, task)} />
    </header>
    <a id="card-${task.key}" draggable=${false} href=${address(machine, "task", task.key)}>${task.title}</a>
    ${task.status === "STATUS_RUNNING" && html`<p>${task.activity}</p>`}
    <footer><${Standing} task=${task} /><${Meter} task=${task} /></footer>
  </article>`;
}
