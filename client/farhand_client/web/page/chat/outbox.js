// Messages wait in the browser's storage until an engine has them. Ids make a second delivery harmless.

import { keep, kept, keptUnder, storage } from "../kit/kept.js";
import { toast } from "../kit/toasts.js";
import { html, Source, useSource } from "../kit/view.js";
import { fleet } from "../link/machines.js";
import { newId } from "../link/socket.js";
import { Message } from "./message.js";

/** Tells each message that has arrived. */
export const deliveries = new Source();
const sending = new Set();

/** A slot is where a message is written: a conversation, a project's new one, or a task. */
export const draftName = (machine, slot) => `draft/${machine.key}/${slot}`;
export const filesName = (machine, slot) => `files/${machine.key}/${slot}`;
export const choicesName = (machine, slot) => `choices/${machine.key}/${slot}`;
const folder = (machine) => `outbox/${machine.key}/`;
const waiting = (machine) => keptUnder(folder(machine)).sort((a, b) => a.turn - b.turn);

export function post(machine, method, slot, fields) {
  const request = { command_id: newId(), ...fields };
  keep(folder(machine) + request.command_id, { method, slot, request, turn: (waiting(machine).at(-1)?.turn ?? 0) + 1 });
  deliver(machine);
}

async function deliver(machine) {
  if (sending.has(machine)) return;
  sending.add(machine);
  for (let [next] = waiting(machine); next; [next] = waiting(machine)) {
    const name = folder(machine) + next.request.command_id;
    try {
      const reply = await machine.call(next.method, next.request);
      if (reply.conversation?.id) settle(choicesName(machine, next.slot), reply.conversation);
      deliveries.changed(next);
    } catch (error) {
      if (kept(name)) giveBack(machine, next, error);
    }
    keep(name);
  }
  sending.delete(machine);
}

/** A choice is kept until the conversation has it: a message that only steers changes no model. */
function settle(name, row) {
  if (Object.entries(kept(name, {})).every(([field, value]) => row[field] === value)) keep(name);
}

function giveBack(machine, { slot, request }, error) {
  const [draft, files] = [draftName(machine, slot), filesName(machine, slot)];
  keep(draft, [request.text, kept(draft)].filter(Boolean).join("\n\n"));
  if (request.attachments?.length) keep(files, [...request.attachments, ...kept(files, [])]);
  toast(`${error.message} Your message is back in its box.`, "bad");
}

// What an earlier visit left unsent.
const resumed = new Set();
fleet.listen((machine) => machine?.status && !resumed.has(machine) && resumed.add(machine) && deliver(machine));

export function Pending({ machine, slot, journal }) {
  useSource(storage);
  useSource(journal ?? deliveries);
  const isShown = ({ command_id }) => journal?.events.some((event) => event.user_message?.command_id === command_id);
  return waiting(machine)
    .filter((each) => each.slot === slot && !isShown(each.request))
    .map(({ request }) => html`<${Message} key=${request.command_id} message=${request} note="Sending…" pending />`);
}
