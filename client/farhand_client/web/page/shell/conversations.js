// The sidebar's conversations, by project, and the search among them.

import { conversationItems } from "../chat/keeping.js";
import { Menu } from "../kit/dialogs.js";
import { Icon } from "../kit/icons.js";
import { address, route } from "../kit/route.js";
import { html, useState } from "../kit/view.js";
import { leaf, span } from "../kit/words.js";
import { touching, useLoaded } from "../link/loaded.js";

const PAGE = 60;
const CHANGES = touching("conversation_changed", "conversation_deleted");
const DOTS = {
  STATE_RUNNING: ["busy", "running"],
  STATE_WAITING: ["warn", "waits for you"],
  STATE_FAILED: ["bad", "failed"],
};

export function Conversations({ machine }) {
  const [words, setWords] = useState("");
  const [archived, setArchived] = useState(false);
  return html`
    <label class="search"><${Icon} name="search" />
      <input type="search" placeholder="Search" aria-label="Search conversations" maxlength="1000"
        onInput=${(event) => setWords(event.target.value.trim())} /><kbd>/</kbd>
    </label>
    <nav class="conversations" aria-label="Conversations">
      ${
        words
          ? html`<${Hits} machine=${machine} words=${words} />`
          : html`
        <${Listing} machine=${machine} archived=${archived} />
        <button class="link quiet" onClick=${() => setArchived(!archived)}>
          <${Icon} name=${archived ? "chat" : "archive"} />${archived ? "Back to current ones" : "Archived"}
        </button>`
      }
    </nav>`;
}

function Listing({ machine, archived }) {
  const [pages, setPages] = useState(1);
  const { value } = useLoaded(machine.news, () => list(machine, archived, pages), CHANGES, [archived], pages);
  if (!value) return null;
  const groups = Map.groupBy(value.rows, (row) => {
    if (row.pinned && !archived) return "Pinned";
    return row.scratch || row.discussion ? "No project" : row.checkout || row.workspace;
  });
  return html`
    ${[...groups].map(
      ([group, rows]) => html`<section key=${group}>
      <h2 title=${group}><span>${leaf(group)}</span>
        ${
          group.startsWith("/") &&
          [
            ["board", "board", "Board of", "Boards.Show"],
            ["new", "plus", "New conversation in", "Conversations.Send"],
          ]
            .filter((link) => machine.can(link[3]))
            .map(
              ([place, icon, words]) => html`
            <a class="button bare" href=${address(machine, place, group)} title="${words} ${leaf(group)}"><${Icon} name=${icon} /></a>`,
            )
        }
      </h2>
      ${rows.map((row) => html`<${Row} key=${row.id} machine=${machine} row=${row} />`)}
    </section>`,
    )}
    ${!groups.size && html`<p class="none">${archived ? "Nothing is archived." : "No conversations yet."}</p>`}
    ${value.more && html`<button class="link quiet" onClick=${() => setPages(pages + 1)}><${Icon} name="down" />Older</button>`}`;
}

async function list(machine, archived, pages) {
  const pinned = archived ? [] : machine.all("Conversations.List", "conversations", { pinned: true });
  const rows = [];
  let page;
  for (let left = pages; left && page !== ""; left--) {
    const reply = await machine.call("Conversations.List", { limit: PAGE, archived, page });
    rows.push(...reply.conversations.filter((row) => archived || !row.pinned));
    page = reply.next_page;
  }
  return { rows: [...(await pinned), ...rows], more: page !== "" };
}

function Hits({ machine, words }) {
  const { value, error } = useLoaded(machine.news, () => machine.call("Library.Search", { words }), CHANGES, [], words);
  if (!value?.hits.length) return html`<p class="none">${error?.message ?? (value && "Nothing has those words.")}</p>`;
  return html`
    ${value.hits.map(
      ({ conversation, pieces, number }) => html`<${Row} key=${conversation.id} machine=${machine} row=${conversation}>
      ${number > 0 && html`<small>${pieces.map((piece, index) => (index % 2 ? html`<mark>${piece}</mark>` : piece))}</small>`}
    <//>`,
    )}
    ${value.more && html`<p class="none">There are more. Add a word.</p>`}`;
}

function Row({ machine, row, children }) {
  const [tone, state] = DOTS[row.state] ?? [];
  return html`<div class="row">
    <a class="link" href=${address(machine, "chat", row.id)} aria-current=${route().subject === row.id && "page"}>
      <span>${row.title || "Untitled"}${children}</span>
      ${tone ? html`<i class="dot ${tone}" role="img" aria-label=${state} />` : html`<time>${span(Math.max(60, (Date.now() - row.updated) / 1000))}</time>`}
    </a>
    <${Menu} label="More for ${row.title}" items=${conversationItems(machine, row)} />
  </div>`;
}
