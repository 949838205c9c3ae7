// The message box: its draft, its files, Agent or Team, and the model.

import { Icon } from "../kit/icons.js";
import { kept, useKept } from "../kit/kept.js";
import { Button, Choice } from "../kit/parts.js";
import { go } from "../kit/route.js";
import { attempt } from "../kit/toasts.js";
import { classes, html, useEffect, useLayoutEffect, useRef, useState } from "../kit/view.js";
import { upload } from "../link/files.js";
import { commandIn } from "./commands.js";
import { isInTurn } from "./keeping.js";
import { Chip } from "./message.js";
import { ModelPicker } from "./models.js";
import { choicesName, deliveries, draftName, filesName, post } from "./outbox.js";

const MOST_FILES = 10;
const LONGEST_BYTES = 1 << 20;
const MODES = [
  ["", "Agent"],
  ["team", "Team"],
];
const hasKeyboard = matchMedia("(pointer: fine)").matches;

/** Outside the box, letters are shortcuts, so the focus comes back to it after each press. */
export const focusBox = () => void (hasKeyboard && document.querySelector(".composer textarea")?.focus());

/** With a `place`, the conversation is yet to be made there. */
export function Composer({ machine, opened, slot, place, journal }) {
  const row = opened.conversation;
  const [text, setText] = useKept(draftName(machine, slot), "");
  const [attachments, setAttachments] = useKept(filesName(machine, slot), []);
  const [uploads, setUploads] = useState([]);
  // They are part of the draft: words for a lead, who only reads, must not reach an agent after a reload.
  const [{ lead: newLead = "", ...means }, setChoices] = useKept(choicesName(machine, slot), {});
  const choose = (more) => setChoices((before) => ({ ...before, ...more }));
  const [box, chooser] = [useRef(), useRef()];
  useLayoutEffect(() => {
    if (!box.current) return;
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);
  useLayoutEffect(focusBox, []);
  useEffect(
    () => deliveries.listen((sent) => place && sent.slot === slot && go(machine, "chat", sent.request.conversation)),
    [],
  );
  // Anywhere in the page: a file that is dropped beside the box would take the page's place.
  useLayoutEffect(() => {
    const leaving = new AbortController();
    const hover = (event) => event.dataTransfer.types.includes("Files") && event.preventDefault();
    if (box.current) {
      addEventListener("dragover", hover, { signal: leaving.signal });
      addEventListener("drop", takeFiles, { signal: leaving.signal });
    }
    return () => leaving.abort();
  });
  if (!machine.can("Conversations.Send")) return html`<p class="hint">This device may not send messages.</p>`;

  const isReady = Boolean(text.trim() || attachments.length) && !uploads.length;
  const send = async (queue = false) => {
    if (!isReady) return;
    if (new Blob([text]).size > LONGEST_BYTES)
      throw new Error("A message takes at most 1 MB. Attach the text as a file.");
    const where = place ?? { workspace: row.checkout || row.workspace };
    const command = text.startsWith("/") && (await commandIn(machine, where, text));
    // A second press, while that was being asked, has nothing left to send.
    if (command && kept(draftName(machine, slot)) !== text) return;
    post(machine, "Conversations.Send", slot, {
      conversation: row.id,
      text,
      ...command,
      attachments,
      queue,
      ...means,
      ...(place && { place, lead: newLead }),
    });
    setText("");
    setAttachments([]);
    focusBox();
    await journal?.latest();
  };
  const attach = (files) =>
    attempt(async () => {
      if (attachments.length + uploads.length + files.length > MOST_FILES)
        throw new Error(`A message takes at most ${MOST_FILES} files.`);
      await Promise.all(
        [...files].map(async (file) => {
          const going = { name: file.name, share: 0 };
          setUploads((all) => [...all, going]);
          try {
            const attachment = await upload(machine, file, (share) => {
              going.share = share;
              setUploads((all) => [...all]);
            });
            setAttachments((all) => [...all, attachment]);
          } finally {
            setUploads((all) => all.filter((each) => each !== going));
          }
        }),
      );
    });
  const takeFiles = (event) => {
    const { files, types } = event.clipboardData ?? event.dataTransfer;
    // A word processor copies a picture of its text too.
    if (!files.length || (event.clipboardData && types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    attach(files);
  };
  const press = (event) => {
    if (event.key === "Escape") event.target.blur();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
    event.preventDefault();
    attempt(() => send(event.altKey));
  };
  const keepFocus = (event) => {
    event.preventDefault();
    focusBox();
  };
  const lead = place ? newLead : row.lead && "team";
  const setLead = (lead) => (place ? choose({ lead }) : machine.call("Teams.Lead", { conversation: row.id, lead }));
  const stop = () => machine.call("Conversations.Interrupt", { conversation: row.id, seen: journal.newest });
  const invitation = lead ? "Tell the lead what the team should achieve" : "Ask, or say what to change";
  return html`
    ${opened.problem && !means.model && html`<p class="problem">${opened.problem}</p>`}
    <div class=${classes("composer", lead && "team")}>
      ${
        attachments.length + uploads.length > 0 &&
        html`<div class="chips">
        ${attachments.map(
          (file, index) => html`<${Chip} file=${file}>
          <${Button} icon="close" label="Remove ${file.name}" act=${() => setAttachments(attachments.toSpliced(index, 1))} />
        <//>`,
        )}
        ${uploads.map((file) => html`<${Chip} file=${file}><progress value=${file.share} /><//>`)}
      </div>`
      }
      <textarea ref=${box} rows="1" aria-label="Message" value=${text} onInput=${(event) => setText(event.target.value)}
        onKeyDown=${press} onPaste=${takeFiles} placeholder=${isInTurn(row) ? "Steer it, or queue a message" : invitation} />
      <div class="tools" onMouseDown=${keepFocus}>
        <input ref=${chooser} type="file" multiple hidden onChange=${({ target }) => attach([...target.files]).then(() => (target.value = ""))} />
        <${Button} icon="clip" label="Attach files" act=${() => chooser.current.click()} />
        ${machine.can("Teams.Lead") && !row.scratch && html`<${Choice} label="Who works" choices=${MODES} value=${lead} choose=${setLead} />`}
        <${ModelPicker} machine=${machine} model=${means.model ?? row.model} reasoning=${means.reasoning ?? row.reasoning} choose=${choose} />
        <span class="gap" />
        ${isInTurn(row) && isReady && html`<${Button} kind="quiet" act=${() => send(true)}>Queue<//>`}
        ${isInTurn(row) && html`<${Button} kind="round stop" icon="stop" label="Stop" act=${stop} />`}
        <button class="button primary round bare" aria-label="Send" title="Send" disabled=${!isReady} onClick=${() => attempt(send)}>
          <${Icon} name="send" />
        </button>
      </div>
    </div>`;
}
