// Something that waits for a person, with a button for each answer.

import { Field, Form, show } from "../kit/dialogs.js";
import { Icon } from "../kit/icons.js";
import { Button } from "../kit/parts.js";
import { address } from "../kit/route.js";
import { html } from "../kit/view.js";
import { ago, capital, dotted, literal } from "../kit/words.js";
import { Hunks } from "../work/hunks.js";
import { adjust, Card } from "./card.js";

const TITLES = new Map(
  Object.entries({
    permission: "May it do this?",
    trust: "Trust this?",
    ask: "The agent asks",
    approach: "A proposed approach",
    result: "A result to review",
    checkpoint: "A checkpoint",
    handoff: "A hand-off",
    disagreement: "The seats disagree",
    proposal: "Another team proposes a task",
    backlog: "May this automation list its backlog?",
  }),
);

/** With `linked`, it also leads to where it was asked. `answered` is called once the engine has the answer. */
export function Question({ machine, question, linked, answered }) {
  const { kind, text, diff, rules, card, task, conversation } = question;
  const home = task ? address(machine, "task", task) : conversation && address(machine, "chat", conversation);
  const title = TITLES.get(kind) ?? "A question";
  return html`<section class="question ${card ? "approach" : ""}" aria-label=${title}>
    <header>
      <${Icon} name=${card ? "team" : "flag"} /><h3>${title}</h3>
      <small>${dotted(task, ago(question.asked))}</small>
      ${linked && home && kind !== "result" && html`<a href=${home}>Open</a>`}
    </header>
    ${card ? html`<${Card} card=${card} />` : html`<p class=${["permission", "trust", "backlog"].includes(kind) ? "asked exact" : "asked"}>${literal(text)}</p>`}
    ${diff && html`<${Hunks} patch=${diff} />`}
    ${rules.length > 0 && html`<p class="hint">Always would allow ${rules.map((rule) => html`<code>${literal(rule)}</code> `)}</p>`}
    ${
      kind === "result"
        ? html`<footer><a class="button primary" href=${home}>Review ${task}</a></footer>`
        : machine.can("Inbox.Answer") &&
          html`<${Answers} machine=${machine} question=${question} answered=${answered} />`
    }
  </section>`;
}

function Answers({ machine, question, answered }) {
  const answer = (choice, words = "") =>
    machine.call("Inbox.Answer", { question: question.id, choice, words }).then(answered);
  const isOpen = question.kind === "ask";
  const worded = isOpen ? [] : question.worded.length ? question.worded : ["deny"];
  const named = (choice) => (isOpen ? choice : capital(choice.replaceAll("-", " ")));
  const write = (title, submit, required) =>
    show(html`<${Form} title=${title} verb="Send" submit=${({ words }) => submit(words)}>
    <${Field} label="Your words" hint=${!required && "optional"} name="words" rows="4" required=${required} />
  <//>`);
  const explain = (choice, required) => write(named(choice), (words) => answer(choice, words), required);
  const act = (choice) =>
    worded.includes(choice) && choice !== "deny" ? explain(choice, choice === "request-changes") : answer(choice);
  return html`<footer>
    ${question.choices.map((choice, index) => html`<${Button} kind=${index === 0 && "primary"} once act=${() => act(choice)}>${named(choice)}<//>`)}
    ${worded.includes("deny") && question.choices.includes("deny") && html`<${Button} kind="quiet" act=${() => explain("deny", true)}>Deny, and say why…<//>`}
    ${isOpen && html`<${Button} kind="quiet" act=${() => write("Answer", answer, true)}>In your own words…<//>`}
    ${question.card && machine.can("Teams.Adjust") && html`<${Button} kind="quiet" icon="pen" act=${() => adjust(machine, question.card)}>Adjust<//>`}
  </footer>`;
}
