// Pinning, renaming, archiving and deleting a conversation.

import { confirm, Field, Form, show } from "../kit/dialogs.js";
import { keep } from "../kit/kept.js";
import { go, route } from "../kit/route.js";
import { html } from "../kit/view.js";
import { choicesName, draftName, filesName } from "./outbox.js";

export function conversationItems(machine, row) {
  if (!machine.can("Library.Change") || row.task) return [];
  const change = (fields) => machine.call("Library.Change", { conversation: row.id, ...fields });
  const rename = () =>
    show(html`<${Form} title="Rename" verb="Rename" submit=${change}>
    <${Field} label="Title" name="title" value=${row.title} maxlength="200" required />
  <//>`);
  const remove = async () => {
    await machine.call("Library.Delete", { conversation: row.id });
    for (const name of [draftName, filesName, choicesName]) keep(name(machine, row.id));
    if (route().subject === row.id) go(machine, "new");
  };
  const about = `"${row.title}" goes for good. Its files and its spend stay.`;
  return [
    ["pin", row.pinned ? "Unpin" : "Pin", () => change({ pinned: !row.pinned })],
    ["pen", "Rename", rename],
    !isInTurn(row) && ["archive", row.archived ? "Restore" : "Archive", () => change({ archived: !row.archived })],
    !isInTurn(row) && ["close", "Delete", () => confirm("Delete this conversation?", about, "Delete", remove)],
  ];
}

export const isInTurn = (row) => ["STATE_RUNNING", "STATE_WAITING"].includes(row.state);
