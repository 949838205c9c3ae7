// A result's report and its files, with comments on their lines.

import { useKept } from "../kit/kept.js";
import { Markdown } from "../kit/markdown.js";
import { Badge, Button, Choice, Empty, Fold } from "../kit/parts.js";
import { html, useLayoutEffect, useRef, useState } from "../kit/view.js";
import { count, literal } from "../kit/words.js";
import { Hunks } from "./hunks.js";

// Past so many changed lines, the files that follow begin folded.
const LINES_UNFOLDED = 1500;
const KINDS = { KIND_ADDED: ["New", "good"], KIND_DELETED: ["Deleted", "bad"] };

/** `first` is the diff's first page. Without `setComments`, it takes none. */
export function Diff({ machine, task, first, comments, setComments }) {
  const [later, setLater] = useState([]);
  const [view, setView] = useKept("diff", "");
  const split = view ? view === "split" : innerWidth > 700;
  const { result } = first;
  const pages = [first, ...later.filter((page) => page.result.tree === result.tree)];
  const files = pages.flatMap((page) => page.files);
  const { next_page: page } = pages.at(-1);
  const more = async () =>
    setLater([...pages.slice(1), await machine.call("Tasks.Diff", { key: task.key, result: result.number, page })]);
  let lines = 0;
  return html`
    ${result.report && html`<div class="report"><${Markdown} text=${result.report} /></div>`}
    ${
      !files.length
        ? html`<${Empty} icon="code" title="No file differs" />`
        : html`<div class="totals">
      <span>${count(result.changed, "file")} changed</span>
      ${setComments && html`<small>Press a line's number to comment</small>`}
      <${Choice} label="View" choices=${[["split", "Side by side"], ["unified", "Unified"]]} value=${split ? "split" : "unified"} choose=${setView} />
    </div>`
    }
    ${files.map((file) => {
      const open = lines < LINES_UNFOLDED;
      lines += 10 + file.added + file.removed;
      return html`<${File} key=${file.path} file=${file} open=${open} split=${split} comments=${comments} setComments=${setComments} />`;
    })}
    ${page && html`<${Button} act=${more}>Show more: ${count(result.changed - files.length, "file")} left<//>`}`;
}

function File({ file, open, split, comments, setComments }) {
  const [words, tone] = KINDS[file.kind] ?? [];
  const spotOf = (line) => ({ path: file.path, line: line.new ?? line.old, old: line.kind === "removed" });
  const isAt = (spot) => (each) => each.path === spot.path && each.line === spot.line && each.old === spot.old;
  const [writing, setWriting] = useState(null);
  const below = (line) => {
    const spot = spotOf(line);
    const found = comments.find(isAt(spot));
    const save = (text) =>
      setComments((all) => [...all.filter((each) => !isAt(spot)(each)), ...(text.trim() ? [{ ...spot, text }] : [])]);
    if (writing && isAt(spot)(writing))
      return [html`<${Writing} text=${found?.text ?? ""} save=${save} done=${() => setWriting(null)} />`];
    return found
      ? [
          html`<div class="comment"><p class="verbatim">${found.text}</p>
      <${Button} icon="pen" label="Edit this comment" act=${() => setWriting(spot)} />
      <${Button} icon="close" label="Remove this comment" act=${() => save("")} />
    </div>`,
        ]
      : [];
  };
  const summary = html`<span class="subject">${literal(file.path).replaceAll("\n", "\\n")}</span>${words && html`<${Badge} tone=${tone}>${words}<//>`}
    <small>${file.binary ? "binary" : html`<span class="good">+${file.added}</span> <span class="bad">−${file.removed}</span>`}</small>`;
  return html`<${Fold} kind="file" summary=${summary} open=${open}>${() => html`
    <${Hunks} patch=${file.patch} split=${split && !words} comment=${setComments && ((line) => setWriting(spotOf(line)))} below=${setComments && below} />
    ${file.binary && html`<p class="none">It has no lines to show.</p>`}
    ${file.cut && html`<p class="problem">Its patch is too long to show whole. This is only the beginning.</p>`}`}
  <//>`;
}

/** It is saved as it is typed, so a reload loses nothing. */
function Writing({ text, save, done }) {
  const box = useRef();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    box.current.focus();
    return () => opener?.focus({ preventScroll: true });
  }, []);
  const press = (event) =>
    (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey))) && done();
  return html`<div class="comment">
    <textarea ref=${box} rows="2" aria-label="Line comment" placeholder="What should change here?" defaultValue=${text}
      onInput=${(event) => save(event.target.value)} onKeyDown=${press} />
    <${Button} kind="primary" act=${done}>Done<//>
  </div>`;
}
