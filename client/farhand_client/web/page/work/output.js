// The pane beside a task's feed: its changes, plan, reviews, checks and team, and the decision on them.

import { Transcript } from "../chat/transcript.js";
import { useKept } from "../kit/kept.js";
import { Markdown } from "../kit/markdown.js";
import { Choice, Empty, Waiting } from "../kit/parts.js";
import { html, useState } from "../kit/view.js";
import { compact, count, dotted } from "../kit/words.js";
import { useJournal } from "../link/journal.js";
import { useLoaded } from "../link/loaded.js";
import { Layout, Mark } from "./approach.js";
import { Decision, isOpen } from "./deciding.js";
import { Diff } from "./diff.js";
import { Check, Verdict } from "./proofs.js";
import { cost, hasBegun } from "./standing.js";

export function Output({ machine, detail }) {
  const { task } = detail;
  const isSettled = ["STATE_IN_REVIEW", "STATE_DONE"].includes(task.state) && task.result > 0;
  const [tab, setTab] = useState();
  const [picked, pick] = useState();
  // 0 is the work so far.
  const number = picked ?? (isSettled ? task.result : 0);
  const shown = tab ?? (!isSettled ? "team" : detail.plan && !detail.result.changed ? "plan" : "changes");
  const isWanted = hasBegun(task) && (number > 0 || shown === "changes");
  const load = () => isWanted && machine.call("Tasks.Diff", { key: task.key, result: number });
  const diff = useLoaded(machine.news, load, (event) => !number && event.task_changed?.key === task.key, [
    number,
    isWanted,
  ]);
  const result = diff.value?.result;
  const [comments, setComments] = useKept(`comments/${machine.key}/${task.key}/${result?.hash}`, []);
  const proven = number ? result : null;
  const { checks = [], verdicts = [] } = proven ?? {};
  const tallied = (name, many) => html`${name}${many > 0 && html`<small>${many}</small>`}`;
  const tabs = [
    ["changes", tallied("Changes", result?.changed)],
    ["plan", "Plan"],
    ["reviews", tallied("Reviews", verdicts.length)],
    ["checks", tallied("Checks", checks.length)],
    ["team", detail.seats.length > 1 ? "Team" : "Work"],
  ];
  const numbers = [
    ...(isSettled ? [] : [0]),
    ...Array.from({ length: task.result }, (_, index) => task.result - index),
  ];
  const decides = result && isOpen(task, result) && machine.can("Tasks.Approve");
  const panes = {
    changes() {
      if (!isWanted)
        return html`<${Empty} icon="code" title="No changes yet">Its diff shows here once it has begun.<//>`;
      if (!result) return html`<${Waiting} error=${diff.error} />`;
      return html`<${Diff} key=${number} machine=${machine} task=${task} first=${diff.value} comments=${comments} setComments=${decides && setComments} />`;
    },
    plan: () =>
      detail.plan
        ? html`<${Markdown} text=${detail.plan} />`
        : html`<${Empty} icon="flag" title="No plan">A team's planner writes one here.<//>`,
    reviews: () =>
      verdicts.length
        ? verdicts.map(
            (each) =>
              html`<article class="entry"><${Mark} approach=${detail.approach} name=${each.seat} /><div><h3>${each.seat}</h3><${Verdict} verdict=${each} /></div></article>`,
          )
        : html`<${Empty} icon="eye" title="No reviews">${proven ? "No reviewer has judged this result." : "A result's verdicts show here."}<//>`,
    checks: () =>
      checks.length
        ? checks.map((each) => html`<${Check} check=${each} open />`)
        : html`<${Empty} icon="flask" title="No checks">${proven ? "No check was run on this result." : "The engine runs them on each result."}<//>`,
    team: () => html`<${Team} machine=${machine} detail=${detail} />`,
  };
  return html`<section class="outputs" aria-label="Output">
    <header>
      <${Choice} kind="tabs" label="Output" choices=${tabs} value=${shown} choose=${setTab} />
      ${
        numbers.length > 1 &&
        html`<select aria-label="Result" value=${number}
        onChange=${({ target }) => pick(target.selectedIndex ? Number(target.value) : undefined)}>
        ${numbers.map((each) => html`<option key=${each} value=${each}>${each ? `Result ${each}` : "The work so far"}</option>`)}
      </select>`
      }
    </header>
    <div class="pane of-${shown}" key=${shown}>${panes[shown]()}</div>
    ${decides && html`<${Decision} machine=${machine} detail=${detail} result=${result} comments=${comments} setComments=${setComments} />`}
  </section>`;
}

function Team({ machine, detail }) {
  const [name, choose] = useState();
  const { seats, task } = detail;
  const isAtWork = (each) => ["STATE_WORKING", "STATE_ASKING"].includes(each.state);
  const seat =
    seats.find((each) => each.seat === name) ??
    seats.find(isAtWork) ??
    seats.findLast((each) => each.conversation) ??
    seats[0];
  const used = seat?.used;
  const receipt =
    used?.assignments > 0 &&
    dotted(
      seat.seat,
      seat.model,
      seat.native && `${seat.agent} thread ${seat.native}`,
      count(used.assignments, "assignment"),
      `${compact(used.tokens_in)} in, ${compact(used.tokens_out)} out`,
      cost(used),
    );
  return html`
    <${Layout} approach=${detail.approach} model=${task.model} at=${hasBegun(task) ? detail.stage : -1} receipts=${seats} chosen=${seat?.seat} choose=${choose} />
    ${receipt && html`<p class="receipt">${receipt}</p>`}
    ${
      seat?.conversation
        ? html`<${SeatWork} key=${seat.conversation} machine=${machine} seat=${seat} />`
        : html`<${Empty} icon="clock" title="No work yet">What ${seat?.seat ?? "a seat"} does shows here as it happens.<//>`
    }`;
}

function SeatWork({ machine, seat }) {
  return html`<${Transcript} journal=${useJournal(machine, seat.conversation)} isSeat running=${seat.state === "STATE_WORKING"} />`;
}
