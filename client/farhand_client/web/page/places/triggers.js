// What starts an automation's runs: in words, and as a form.

import { Field, Form, show } from "../kit/dialogs.js";
import { Choice } from "../kit/parts.js";
import { go } from "../kit/route.js";
import { html, useState } from "../kit/view.js";
import { clock, literal } from "../kit/words.js";

const KINDS = [
  ["cron", "Schedule"],
  ["once_at", "Once"],
  ["webhook", "Webhook"],
  ["backlog", "Backlog"],
];
const SOURCES = [
  ["issues", "Open issues"],
  ["dependencies", "Dependency updates"],
  ["alerts", "Dependabot alerts"],
  ["code-scanning", "Code scanning alerts"],
];

export const kindOf = (trigger) => ["backlog", "webhook", "cron", "once_at"].find((kind) => trigger?.[kind]);

export function triggerWords(trigger) {
  const schedule = `${trigger?.cron} in ${trigger?.zone}`;
  const items = ({ source, labels, command, network }) => {
    if (command) return `The lines printed${network ? ", with the network," : ""} by: ${literal(command)}`;
    return (new Map(SOURCES).get(source) ?? source) + (labels.length ? ` labelled ${labels.join(" and ")}` : "");
  };
  const words = {
    backlog: () => `${items(trigger.backlog)}, ${trigger.cron ? `one at each ${schedule}` : "one at a time"}`,
    webhook: () => `A webhook on ${trigger.listen}`,
    cron: () => schedule,
    once_at: () => `Once, at ${clock(trigger.once_at)}`,
  };
  return words[kindOf(trigger)]?.() ?? "No trigger yet";
}

export function automate(machine, task) {
  const save = async (trigger) =>
    go(machine, "automations", (await machine.call("Automations.Add", { task: task.key, trigger })).id);
  show(html`<${TriggerForm} title="Automate ${task.key}" verb="Make it, paused" save=${save} />`);
}

/** What the form has no field for stays as it is, unless the kind changes. */
export function TriggerForm({ title, verb, trigger, save }) {
  const [kind, setKind] = useState(kindOf(trigger) ?? "cron");
  const old = kind === kindOf(trigger) ? trigger : {};
  const submit = ({ cron, zone, at, listen, source, labels }) =>
    save({
      ...old,
      ...{
        cron: () => ({ cron, zone }),
        once_at: () => ({ once_at: new Date(at).getTime() }),
        webhook: () => ({ webhook: true, listen }),
        backlog: () => ({
          backlog: source
            ? {
                source,
                labels: labels
                  .split(",")
                  .map((each) => each.trim())
                  .filter(Boolean),
              }
            : old.backlog,
        }),
      }[kind](),
    });
  const sources = old.backlog?.command ? [["", "Its command"], ...SOURCES] : SOURCES;
  const fields = {
    cron: html`<${Field} label="Cron" name="cron" value=${old.cron ?? "0 3 * * *"} required />
      <${Field} label="Time zone" name="zone" value=${old.zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone} required />`,
    once_at: html`<${Field} label="Time" name="at" type="datetime-local" required />`,
    webhook: html`<${Field} label="Listens on" hint="HOST:PORT" name="listen" value=${old.listen} placeholder="A loopback port" />`,
    backlog: html`<${Field} label="Items" name="source" value=${old.backlog?.source} choices=${sources} />
      <${Field} label="Labels" hint="of issues" name="labels" value=${old.backlog?.labels.join(", ")} />`,
  };
  return html`<${Form} title=${title} verb=${verb} submit=${submit}>
    <${Choice} label="Trigger" choices=${KINDS} value=${kind} choose=${setKind} />
    <div class="fields" key=${kind}>${fields[kind]}</div>
  <//>`;
}
