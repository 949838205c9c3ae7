// A lead's card: all that starting it approves, and adjusting that with no model call.

import { Field, Form, linesOf, show } from "../kit/dialogs.js";
import { html } from "../kit/view.js";
import { dotted, literal } from "../kit/words.js";
import { Approach, Brief, SOURCES, YOLO } from "../work/approach.js";
import { EFFORTS, ModelList } from "./models.js";

export function Card({ card }) {
  const { origin } = card;
  const more = [
    ["Builds on", card.build_on],
    ["Yolo", card.yolo && YOLO],
    ["Repository", literal(dotted(card.repo, origin.branch, origin.head.slice(0, 8)))],
    ["Hash", html`<code>${card.hash.slice(0, 12)}</code> on the tree <code>${origin.tree.slice(0, 12)}</code>`],
  ];
  return html`<${Brief} brief=${card.brief} /><${Approach} approach=${card.approach} model=${card.model} more=${more} />`;
}

export function adjust(machine, card) {
  const { approach } = card;
  const before = {
    outcome: card.brief.outcome,
    checks: approach.checks.join("\n"),
    finish: approach.finish,
    scope: approach.scope,
    source: approach.source,
    checkpoint: String(approach.stages.some((stage) => stage.kind === "KIND_CHECKPOINT")),
    passes: String(approach.passes || 3),
    ...Object.fromEntries(
      ["assignments", "minutes", "usd"].map((name) => [name, String(approach.allowance?.[name] || "")]),
    ),
    ...Object.fromEntries(
      approach.seats.flatMap((seat) => [
        [`model ${seat.name}`, seat.model],
        [`reasoning ${seat.name}`, seat.reasoning || "auto"],
      ]),
    ),
  };
  const submit = (after) => {
    const { outcome, ...changed } = Object.fromEntries(
      Object.entries(after).filter(([name, value]) => value !== before[name]),
    );
    // A narrower scope drops seats, so it goes after the changes to them.
    const adjustments = Object.entries(changed)
      .sort(([a], [b]) => (a === "scope") - (b === "scope"))
      .map(adjustment);
    return (
      (outcome !== undefined || adjustments.length > 0) &&
      machine.call("Teams.Adjust", { card: card.id, outcome, adjustments })
    );
  };
  const field = (name, label, more) => html`<${Field} name=${name} label=${label} value=${before[name]} ...${more} />`;
  const scopes = [
    ["SCOPE_IMPLEMENT", "Implement"],
    ["SCOPE_PLAN", "Plan"],
    ["SCOPE_REVIEW", "Review"],
  ].filter(([each]) => each !== "SCOPE_IMPLEMENT" || each === approach.scope);
  show(html`<${Form} title="Adjust the approach" verb="Save" submit=${submit}>
    ${field("outcome", "Outcome", { rows: 3, required: true })}
    ${approach.seats.map(
      ({ name }) => html`<div class="fields wide-first">
      ${field(`model ${name}`, name, { list: "models", placeholder: card.model })}
      ${field(`reasoning ${name}`, "Effort", { choices: EFFORTS.map((each) => [each, each]) })}
    </div>`,
    )}
    <${ModelList} machine=${machine} />
    ${field("checks", "Checks", { rows: 2, hint: "a command on each line" })}
    ${field("finish", "Finished when")}
    <div class="fields">
      ${field("scope", "Scope", { choices: scopes })}
      ${field("source", "Starts from", { choices: Object.entries(SOURCES) })}
      ${field("checkpoint", "Checkpoint", {
        choices: [
          ["false", "None"],
          ["true", "Before any writing"],
        ],
      })}
    </div>
    <div class="fields">
      ${field("passes", "Review passes", { type: "number", min: 1, max: 100 })}
      ${field("assignments", "Assignments", { type: "number", min: 1 })}
      ${field("minutes", "Minutes", { type: "number", min: 0, step: "any" })}
      ${field("usd", "Dollars", { type: "number", min: 0, step: "any" })}
    </div>
  <//>`);
}

function adjustment([field, value]) {
  const [name, seat] = field.split(" ");
  if (["assignments", "minutes", "usd"].includes(name)) return { allowance: { [name]: Number(value) } };
  const read = {
    checks: () => ({ words: linesOf(value) }),
    checkpoint: () => value === "true",
    passes: () => Number(value),
  }[name];
  return { seat, [name]: read ? read() : value.trim() };
}
