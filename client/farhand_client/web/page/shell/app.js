// The whole page: the sidebar, and the place that the address names.

import { Dialogs } from "../kit/dialogs.js";
import { Button, Empty, Waiting } from "../kit/parts.js";
import { navigation, route } from "../kit/route.js";
import { Toasts } from "../kit/toasts.js";
import { classes, html, useEffect, useErrorBoundary, useLayoutEffect, useSource, useState } from "../kit/view.js";
import { fleet } from "../link/machines.js";
import { gateway } from "../link/socket.js";
import { places } from "./places.js";
import { useShortcuts } from "./shortcuts.js";
import { Sidebar } from "./sidebar.js";

const NO_GATEWAY = 'This page cannot reach "farhand web". For a new link, press Enter where it runs, or run it again.';

export function App() {
  useSource(fleet);
  useSource(navigation);
  useSource(places);
  const [drawer, setDrawer] = useState(false);
  useEffect(() => navigation.listen(() => setDrawer(false)), []);
  const { machine: key, place, subject } = route();
  const machine = fleet.machines.get(key || gateway.machines[0]?.key);
  useShortcuts(setDrawer);
  if (!gateway.greeting) return html`<${Waiting} error=${gateway.failures > 1 && new Error(NO_GATEWAY)} />`;
  const cut = gateway.open ? machine?.status && machine.problem : gateway.failures > 1 && NO_GATEWAY;
  const openDrawer = () => {
    setDrawer(true);
    requestAnimationFrame(() => document.querySelector(".sidebar a").focus());
  };
  // A link to where the page already is changes no address.
  const close = ({ target }) => target.closest(".sidebar a, .scrim") && setDrawer(false);
  return html`<div class=${classes("app", drawer && "drawer")} onClick=${close}>
    <${Sidebar} machine=${machine} />
    <div class="scrim" />
    <main tabindex="-1">
      <${Button} kind="opener" icon="menu" label="Sidebar" aria-expanded=${drawer} act=${openDrawer} />
      <${Place} key=${[machine?.key, place, subject].join("/")} machine=${machine} place=${place} subject=${subject} />
      ${cut && html`<p class="cut" role="alert"><i class="spinner" />${cut}${!machine?.failure && " What you send waits until it is back."}</p>`}
    </main>
    <${Dialogs} />
    <${Toasts} />
  </div>`;
}

function Place({ machine, place, subject }) {
  const [error] = useErrorBoundary(reportError);
  // Tab then goes on in the place, and not through every row of the sidebar.
  useLayoutEffect(() => {
    const main = document.querySelector("main");
    if (!main.contains(document.activeElement)) main.focus();
  }, []);
  const View = places.views.get(place);
  if (error) return html`<${Waiting} error=${error} />`;
  if (!machine || !places.views.has(place))
    return html`<${Empty} icon="compass" title="There is nothing here">Choose a place in the sidebar.<//>`;
  if (machine.status && View) return html`<${View} machine=${machine} subject=${subject} />`;
  if (!machine.status && machine.problem)
    return html`<${Empty} icon="machine" title="${machine.name} is out of reach">${machine.problem}<//>`;
  return html`<${Waiting} />`;
}
