// What was spent, by day, model and project.

import { Choice, Empty, Heading, hued, Waiting } from "../kit/parts.js";
import { html, useState } from "../kit/view.js";
import { compact, count, dollars, dotted, leaf } from "../kit/words.js";
import { touching, useLoaded } from "../link/loaded.js";

const DAY_MS = 86_400_000;
const MEASURES = {
  usd: [(row) => row.cost_usd ?? 0, dollars],
  tokens: [(row) => row.tokens_in + row.tokens_out, compact],
};
const date = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const sum = (rows, amount) => rows.reduce((total, row) => total + amount(row), 0);

export function Spend({ machine }) {
  const [days, setDays] = useState(30);
  const [chosen, choose] = useState();
  const { value, error } = useLoaded(
    machine.news,
    () => machine.call("Spend.Report", { days }),
    touching("conversation_changed", "task_news"),
    [],
    days,
  );
  if (!value) return html`<${Waiting} error=${error} />`;
  const { rows, today, daily_usd } = value;
  const [cost] = MEASURES.usd;
  const measure = chosen ?? (sum(rows, cost) ? "usd" : "tokens");
  const [amount, spelt] = MEASURES[measure];
  const ranked = (field) =>
    [...Map.groupBy(rows, (row) => row[field])]
      .map(([name, own]) => [name, sum(own, amount)])
      .sort((a, b) => b[1] - a[1]);
  const models = ranked("model");
  const unpriced = sum(rows, (row) => row.unpriced_calls);
  const figure = (name, number, remark) => html`<div><dt>${name}</dt><dd>${number}<small>${remark}</small></dd></div>`;
  return html`<${Heading} title="Spend" about=${machine.name}>
      <${Choice} label="Measure" choices=${[["usd", "Dollars"], ["tokens", "Tokens"]]} value=${measure} choose=${choose} />
      <${Choice} label="Days" choices=${[7, 30, 90].map((each) => [each, `${each} days`])} value=${days} choose=${setDays} />
    <//>
    <div class="sheet"><div>${
      !rows.length
        ? html`<${Empty} icon="chart" title="Nothing spent">No model was called in these ${days} days.<//>`
        : html`
      <dl class="figures">
        ${figure(
          "Today",
          dollars(
            sum(
              rows.filter((row) => row.day === today),
              cost,
            ),
          ),
          daily_usd ? `of ${dollars(daily_usd)} a day` : "no daily limit",
        )}
        ${figure(`${days} days`, dollars(sum(rows, cost)), unpriced > 0 && `and ${count(unpriced, "call")} at unknown prices`)}
        ${figure(
          "Tokens",
          compact(sum(rows, MEASURES.tokens[0])),
          `in ${count(
            sum(rows, (row) => row.calls),
            "call",
          )}`,
        )}
      </dl>
      <${Chart} rows=${rows} today=${today} days=${days} models=${models.map(([name]) => name)} amount=${amount} spelt=${spelt} />
      <div class="shares">
        <${Shares} title="By model" totals=${models} spelt=${spelt} named=${(name) => name} kind="hued" />
        <${Shares} title="By project" totals=${ranked("project")} spelt=${spelt} named=${(path) => leaf(path) || "No project"} />
      </div>`
    }
    </div></div>`;
}

function Chart({ rows, today, days, models, amount, spelt }) {
  const byDay = Map.groupBy(rows, (row) => row.day);
  const bars = Array.from({ length: days }, (_, index) => {
    const day = new Date(Date.parse(today) - (days - 1 - index) * DAY_MS);
    const own = byDay.get(day.toISOString().slice(0, 10)) ?? [];
    return { day: date.format(day), own, total: sum(own, amount) };
  });
  const highest = Math.max(...bars.map((bar) => bar.total)) || 1;
  const power = 10 ** Math.floor(Math.log10(highest));
  const top = power * [1, 2, 4, 6, 8, 10].find((each) => each * power >= highest);
  return html`<figure class="chart" aria-label="By day">
    <div class="scale">${[top, top / 2, 0].map((each) => html`<span>${spelt(each)}</span>`)}</div>
    <div class="bars">${bars.map(
      ({ day, own, total }) => html`
      <div class="bar" role="img" aria-label=${dotted(day, spelt(total))} tabindex=${total ? 0 : undefined}>
        ${models.map((model, index) => {
          const part = sum(
            own.filter((row) => row.model === model),
            amount,
          );
          return part > 0 && html`<i style=${{ ...hued(index), height: `${(100 * part) / top}%` }} />`;
        })}
      </div>`,
    )}
    </div>
    <figcaption>${[bars[0], bars[days >> 1], bars.at(-1)].map((bar) => html`<span>${bar.day}</span>`)}</figcaption>
  </figure>`;
}

function Shares({ title, totals, spelt, named, kind = "" }) {
  return html`<section><h2>${title}</h2>${totals.slice(0, 12).map(
    ([name, total], index) => html`
    <p class="share ${kind}" title=${name}><span>${named(name)}</span><b>${spelt(total)}</b>
      <i style=${{ ...hued(index), width: `${(100 * total) / (totals[0][1] || 1)}%` }} />
    </p>`,
  )}
  </section>`;
}
