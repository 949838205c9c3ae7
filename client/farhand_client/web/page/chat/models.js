// Choosing a model and its reasoning effort.

import { Dialog, show } from "../kit/dialogs.js";
import { Icon } from "../kit/icons.js";
import { Button, Choice, Waiting } from "../kit/parts.js";
import { html, useState } from "../kit/view.js";
import { compact, dotted } from "../kit/words.js";
import { touching, useLoaded } from "../link/loaded.js";

export const EFFORTS = ["auto", "low", "medium", "high", "xhigh", "max"];
const MOST_SHOWN = 100;

/** Every model that a provider lists, each with its `id`, PROVIDER/MODEL. */
export function useModels(machine) {
  const { value, error } = useLoaded(machine.news, () => machine.call("Providers.ListModels"), touching("settings"));
  const lists = value?.lists ?? [];
  const models = lists.flatMap(({ provider, models }) =>
    models.map((each) => ({ ...each, id: `${provider}/${each.name}` })),
  );
  return { models, problems: lists.map((each) => each.problem).filter(Boolean), isLoaded: Boolean(value), error };
}

/** The suggestions for a field that has list="models". */
export function ModelList({ machine }) {
  return html`<datalist id="models">${useModels(machine).models.map(({ id }) => html`<option value=${id} />`)}</datalist>`;
}

export function ModelPicker(props) {
  const { model, reasoning } = props;
  const name = model.slice(model.indexOf("/") + 1) || "Choose a model";
  return html`<${Button} kind="quiet chooser" label="Model: ${model}" act=${() => show(html`<${Models} ...${props} />`)}>
    <span>${dotted(name, reasoning !== "auto" && reasoning)}</span><${Icon} name="down" />
  <//>`;
}

function Models({ machine, model, reasoning, choose }) {
  const [typed, setTyped] = useState("");
  const { models, problems, isLoaded, error } = useModels(machine);
  const found = models.filter(({ id }) =>
    typed
      .toLowerCase()
      .split(" ")
      .every((part) => id.toLowerCase().includes(part)),
  );
  if (!found.length && typed.includes("/")) found.push({ id: typed });
  const effortsOf = (id) => {
    const listed = models.find((each) => each.id === id);
    return listed?.efforts_known ? ["auto", ...listed.efforts] : EFFORTS;
  };
  const take = (id, effort) => {
    choose({ model: id, reasoning: effortsOf(id).includes(effort) ? effort : "auto" });
    show(null);
  };
  const press = (event) => {
    if (event.key !== "Enter" || !found.length) return;
    event.preventDefault();
    take(found[0].id, reasoning);
  };
  const price = (each) =>
    each.input_usd !== undefined && `$${+each.input_usd.toFixed(2)} in, $${+each.output_usd?.toFixed(2)} out`;
  return html`<${Dialog} label="Models" kind="picker">
    <input aria-label="Find a model" placeholder="Find a model, or type PROVIDER/MODEL" onInput=${(event) => setTyped(event.target.value.trim())}
      onKeyDown=${press} />
    <div>
      ${!isLoaded && html`<${Waiting} error=${error} />`}
      ${found.slice(0, MOST_SHOWN).map(
        (each) => html`<button aria-current=${each.id === model} onClick=${() => take(each.id, reasoning)}>
        <span>${each.id}</span><small>${dotted(each.window && compact(each.window), price(each))}</small>
      </button>`,
      )}
      ${isLoaded && !found.length && html`<p class="none">${models.length ? "No model has those letters." : 'No provider lists a model. Add one with "farhand connect".'}</p>`}
      ${problems.map((problem) => html`<p class="none">${problem}</p>`)}
    </div>
    ${
      model &&
      effortsOf(model).length > 1 &&
      html`<footer>Effort
      <${Choice} label="Reasoning effort" choices=${effortsOf(model).map((each) => [each, each])} value=${reasoning || "auto"}
        choose=${(effort) => take(model, effort)} />
    </footer>`
    }
  <//>`;
}
