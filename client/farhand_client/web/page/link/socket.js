// The tab's one connection to the gateway. Calls wait out a cut, and are then sent again.

import { kept } from "../kit/kept.js";
import { Source } from "../kit/view.js";

/** It changes with `open`, `greeting` and `machines`. */
export const gateway = Object.assign(new Source(), { open: false, failures: 0, greeting: null, machines: [] });
const calls = new Map();
let socket;
let newest = 0;

export const newId = (length = 32) => crypto.randomUUID().replaceAll("-", "").slice(-length);

export function connect() {
  socket = new WebSocket(`ws://${location.host}/api`, ["farhand", kept("key", "none")]);
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = () => {
    gateway.open = false;
    gateway.failures += 1;
    gateway.changed();
    setTimeout(connect, Math.min(100 * 2 ** gateway.failures, 3000));
  };
}

function receive(frame) {
  if (frame.methods) {
    Object.assign(gateway, { open: true, failures: 0, greeting: frame });
    for (const id of calls.keys()) send(id);
  }
  if (frame.machines) {
    gateway.machines = frame.machines;
    gateway.changed();
  }
  const call = calls.get(frame.id);
  if (!call) return;
  if (frame.item) call.item(frame.item);
  else if (frame.again) send(frame.id);
  else {
    calls.delete(frame.id);
    if (frame.reply) call.resolve(frame.reply);
    else call.reject(Object.assign(new Error(frame.error), { refused: frame.refused }));
  }
}

function send(id) {
  if (!gateway.open) return;
  const { machine, method, request, reject } = calls.get(id);
  // A lone surrogate is no text that the API could hold.
  const whole = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const frame = JSON.stringify({ id, machine, method, request: request() }, whole);
  // The gateway would hang up, and then be sent the same again, for ever.
  if (new TextEncoder().encode(frame).length < gateway.greeting.largest) return socket.send(frame);
  calls.delete(id);
  reject(new Error("That is too long to send. Put it in a file, and name the file."));
}

/** A command keeps its id from try to try, so the engine carries it out once. */
export function call(machine, method, fields = {}) {
  const request = gateway.greeting.methods[method].command ? { command_id: newId(), ...fields } : fields;
  return new Promise((resolve, reject) => {
    calls.set(++newest, { machine, method, request: () => request, resolve, reject });
    send(newest);
  });
}

/** Follows a journal, with each event and each piece of live text once. Returns the way to stop. */
export function follow(machine, method, fields, onUpdate, reject) {
  const id = ++newest;
  let position = {};
  const item = (update) => {
    position = advanced(update.fresh ? {} : position, update);
    onUpdate(update);
  };
  calls.set(id, { machine, method, request: () => ({ ...fields, position }), item, reject });
  send(id);
  return () => calls.delete(id) && gateway.open && socket.send(JSON.stringify({ id }));
}

function advanced(position, { epoch, number, live }) {
  if (!live) return { ...position, epoch, number };
  const ends = new Map(live.id === position.live_id ? position.live_ends.map((end) => [end.part, end.offset]) : []);
  for (const { part, offset, text } of live.deltas) ends.set(part, offset + [...text].length);
  return { epoch, number, live_id: live.id, live_ends: [...ends].map(([part, offset]) => ({ part, offset })) };
}
