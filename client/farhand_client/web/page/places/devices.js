// The devices that are paired with a machine, pairing another, and what they have done.

import { confirm, Field, Form, Menu, show } from "../kit/dialogs.js";
import { Icon } from "../kit/icons.js";
import { Code } from "../kit/markdown.js";
import { Badge, Button, Empty, Heading, Waiting } from "../kit/parts.js";
import { html } from "../kit/view.js";
import { ago, clock, dotted, literal, word } from "../kit/words.js";
import { touching, useLoaded } from "../link/loaded.js";

const ROLES = [
  ["ROLE_WATCH", "watch: reads"],
  ["ROLE_APPROVE", "approve: also answers"],
  ["ROLE_CONTROL", "control: also runs commands"],
];

export function Devices({ machine }) {
  const load = () => Promise.all([machine.call("Devices.List"), machine.call("Devices.Log", { limit: 20 })]);
  const { value, error } = useLoaded(machine.news, load, touching("devices", "device_activity"));
  if (!value) return html`<${Waiting} error=${error} />`;
  const [{ devices, name, relay, problem }, { events }] = value;
  return html`<${Heading} title="Devices" about=${name ? `Serving as ${name}, through ${relay}` : "Not serving"}>
      ${machine.can("Devices.Serve") && html`<${Button} kind="primary" icon="plus" act=${() => pair(machine, relay)}>Pair a device<//>`}
    <//>
    <div class="sheet"><div>
      ${problem && html`<p class="problem">${problem}</p>`}
      ${
        devices.length
          ? html`<ul class="list">${devices.map(
              (device) => html`<li key=${device.fingerprint}>
        <span class="mark plain ${device.connected ? "good" : ""}"><${Icon} name="device" /></span>
        <div><b>${literal(device.name)}</b><small>${dotted(
          device.connected ? "Connected" : device.last_seen ? `Seen ${ago(device.last_seen)}` : "Never connected",
          `paired ${clock(device.paired)}`,
          device.expires && `until ${clock(device.expires)}`,
          device.fingerprint.slice(0, 12),
        )}</small></div>
        <${Badge}>${word(device.role)}<//>
        <${Menu} label="More for ${device.name}" items=${machine.can("Devices.Revoke") ? deviceItems(machine, device) : []} />
      </li>`,
            )}</ul>`
          : html`<${Empty} icon="device" title="No device is paired">A paired device reaches ${machine.name} through a relay, from anywhere.<//>`
      }
      ${
        events.length > 0 &&
        html`<h2>Lately</h2><ul class="log">
        ${events.toReversed().map((event) => html`<li><time>${clock(event.time)}</time><span>${literal(event.device_activity.text)}</span></li>`)}
      </ul>`
      }
    </div></div>`;
}

function deviceItems(machine, { name, role }) {
  const save = (fields) =>
    machine.call("Devices.Change", { name, role: fields.role, new_name: fields.title === name ? "" : fields.title });
  const change = () =>
    show(html`<${Form} title="Change ${name}" verb="Save" submit=${save}>
    <${Field} label="Name" name="title" value=${name} required /><${Field} label="Role" name="role" value=${role} choices=${ROLES} />
  <//>`);
  const about = "It is shut out for good, and what it started is stopped. What it did is not undone.";
  return [
    ["pen", "Name and role", change],
    [
      "close",
      "Revoke",
      () => confirm(`Revoke ${name}?`, about, "Revoke", () => machine.call("Devices.Revoke", { name })),
    ],
  ];
}

function pair(machine, relay) {
  const serve = async (fields) => {
    const served = await machine.call("Devices.Serve", fields);
    const url = /^[\w:/.-]+$/.test(served.relay) ? served.relay : `'${served.relay.replaceAll("'", "'\\''")}'`;
    show(html`<${Form} title="Run this on the other device">
      <${Code} text="farhand pair ${served.name} --code ${served.code} --relay ${url}" />
      <p>The code works once, until ${clock(served.expires)}.${served.needs_token && " That device needs the relay's token too."}</p>
    <//>`);
  };
  show(html`<${Form} title="Pair a device" verb="Make a code" submit=${serve}>
    <${Field} label="Role" name="role" value="ROLE_CONTROL" choices=${ROLES} />
    ${
      !relay &&
      html`<${Field} label="Relay" name="relay" placeholder="wss://relay.example.com" required />
      <${Field} label="Its token" hint="if it wants one" name="token" type="password" />`
    }
  <//>`);
}
