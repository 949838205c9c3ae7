// An approach as a picture of its stages and seats, and the rest of it in words.

import { Icon } from "../kit/icons.js";
import { Facts, Fold, hued } from "../kit/parts.js";
import { classes, html } from "../kit/view.js";
import { capital, count, dollars, dotted, literal, word } from "../kit/words.js";

export const YOLO = "Its seats ask no questions, and have no sandbox";
export const SOURCES = {
  SOURCE_TRACKED: "The checkout, with its changes to tracked files",
  SOURCE_COMMITTED: "What is committed",
  SOURCE_WITH_NEW: "The checkout, with its new files too",
};
const SCOPES = {
  SCOPE_IMPLEMENT: "Changes files, for you to approve",
  SCOPE_PLAN: "Writes a plan, and can change no file",
  SCOPE_REVIEW: "Reads and reports, and can change no file",
};
// A seat gets the first icon that fits its name and that no seat before it has.
const MARKS = [
  [/lead/, "compass"],
  [/secur|threat/, "shield"],
  [/test|verif|regress/, "flask"],
  [/repro|bug|cause/, "bug"],
  [/review|audit|correct|check/, "eye"],
  [/plan|analy/, "flag"],
  [/research|discover|investig/, "search"],
  [/design|ui|token|page|compon/, "brush"],
  [/writ|report|doc|rule|maintain/, "book"],
  [/fast/, "zap"],
];
const SPARE = ["code", "pen", "spark", "file", "terminal", "branch", "chart", "pin", "folder", "chat"];
const WITHOUT_SEATS = { KIND_CHECK: ["check", "engine", "runs checks"], KIND_CHECKPOINT: ["person", "you", "approve"] };

/** A role's mark: its icon tells what it does, and its hue tells it from the rest of its team. */
export function Mark({ approach, name }) {
  const index = approach.seats.findIndex((seat) => seat.name === name);
  const taken = [];
  for (const seat of approach.seats.slice(0, index + 1)) {
    const fitting = MARKS.filter(([pattern]) => pattern.test(seat.name)).map(([, icon]) => icon);
    taken.push([...fitting, ...SPARE].find((icon) => !taken.includes(icon)));
  }
  const icon = taken.at(-1) ?? "code";
  return html`<span class="mark" style=${hued(index)}><${Icon} name=${icon} /></span>`;
}

/** For a task: `at` is its stage, `receipts` its seats' states, and `choose` is told of a press on a seat. */
export function Layout({ approach, model, at, receipts, chosen, choose }) {
  const node = (name) => {
    const seat = approach.seats.find((each) => each.name === name);
    const receipt = receipts?.find((each) => each.seat === name);
    const state = receipt?.state !== "STATE_UNSPECIFIED" && receipt && word(receipt.state);
    const filling = receipt?.model || seat.model || model || "";
    const facts = dotted(
      filling.slice(filling.indexOf("/") + 1),
      seat.reasoning !== "auto" && seat.reasoning,
      seat.writes ? "writes" : "reads",
    );
    return html`<${choose ? "button" : "div"} class=${classes("seat", state)} title=${dotted(seat.role, filling)}
      aria-pressed=${choose && name === chosen} onClick=${choose && (() => choose(name))}>
      <${Mark} approach=${approach} name=${name} /><span><b>${name}</b><small>${state ? dotted(state, facts) : facts}</small></span>
    <//>`;
  };
  const staged = approach.stages.flatMap((stage) => stage.seats);
  const helpers = approach.seats.map((seat) => seat.name).filter((name) => !staged.includes(name));
  return html`<ol class=${classes("layout", approach.stages.length > 4 && "long")} aria-label="Stages">
    ${approach.stages.map(({ name, kind, seats, back }, index) => {
      const [icon, who, does] = WITHOUT_SEATS[kind] ?? [];
      const isLed = kind === "KIND_SUPERVISE";
      return html`<li class=${classes(index < at && "past")} aria-current=${index === at && "step"}>
        <h4>${name}${back && html` <small>↩ ${back}</small>`}</h4>
        <div class="crew">
          ${icon && html`<div class="seat"><span class="mark plain"><${Icon} name=${icon} /></span><span><b>${who}</b><small>${does}</small></span></div>`}
          ${isLed ? html`${node(seats[0])}<ul class="led">${seats.slice(1).map((each) => html`<li>${node(each)}</li>`)}</ul>` : seats.map(node)}
        </div>
      </li>`;
    })}
    ${helpers.length > 0 && html`<li class="apart"><h4>on call</h4><div class="crew">${helpers.map(node)}</div></li>`}
  </ol>`;
}

export function Brief({ brief }) {
  return html`<div class="brief">
    <p>${literal(brief.outcome.trim())}</p>
    ${brief.criteria.length > 0 && html`<ul>${brief.criteria.map((each) => html`<li>${literal(each)}</li>`)}</ul>`}
  </div>`;
}

export const commands = (lines) =>
  lines.length > 0 && lines.map((line) => html`<code class="command">${literal(line)}</code>`);

/** All that a person approves of it. `more` are further rows. */
export function Approach({ approach, model, more }) {
  const { seats, stages, allowance } = approach;
  const limits = [
    allowance?.assignments && count(allowance.assignments, "assignment"),
    allowance?.minutes && count(allowance.minutes, "minute"),
    allowance?.usd && dollars(allowance.usd),
    seats.length > 1 && `${approach.at_once || 2} seats at once`,
  ];
  const remarks = seats.map((seat) => [
    seat.name,
    dotted(seat.note, seat.servers.length && `MCP: ${seat.servers.join(", ")}`),
  ]);
  const rows = [
    ["Approach", dotted(approach.name, approach.summary)],
    ["Scope", SCOPES[approach.scope]],
    ["Checks", approach.scope === "SCOPE_IMPLEMENT" && (commands(approach.checks) || "None")],
    ["Finish", literal(approach.finish)],
    [
      "Passes",
      stages.some((stage) => stage.kind === "KIND_REVIEW") &&
        `${approach.passes || 3} for each review, and then you decide`,
    ],
    ["Source", SOURCES[approach.source]],
    ["Allowance", dotted(...limits)],
    ...remarks,
    ...more,
  ];
  const told = [
    ...seats.map((seat) => [seat.name, `${seat.model || model || "The task's model"}\n${seat.prompt}`]),
    ...stages.map((stage) => [`${capital(stage.name)} stage`, stage.instruction]),
  ];
  return html`<${Layout} approach=${approach} model=${model} />
    <${Facts} rows=${rows} />
    <${Fold} kind="step" summary=${html`<b>What each seat is told</b>`}>
      ${() => html`<${Facts} rows=${told.map(([name, words]) => [name, literal(words.trim())])} />`}
    <//>`;
}
