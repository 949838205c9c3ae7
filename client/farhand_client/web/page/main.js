// Takes the key that came with the link, connects, and draws the page.

import { keep } from "./kit/kept.js";
import { html, render } from "./kit/view.js";
import { connect } from "./link/socket.js";
// It sends what an earlier visit left unsent, whichever place is open.
import "./chat/outbox.js";
import { alertFromOneTab } from "./shell/alerts.js";
import { App } from "./shell/app.js";

const given = document.querySelector('meta[name="key"]');
if (given) {
  keep("key", given.content);
  given.remove();
}
history.replaceState(null, "", `/${location.hash}`);
connect();
alertFromOneTab();
render(html`<${App} />`, document.body);
