// Reads a patch into lines, and pairs them for a view side by side.

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;
// Beside so few removed lines, a new blank one is passed over in search of their like.
const FEW = 10;
const MODE = /^(?:old|new|new file|deleted file) mode (?!100644$)|^(?:old|new) mode /;

/** Each line has a `kind` (same, removed, added or note), its `text`, and its `old` and `new` numbers. */
export function linesOf(patch) {
  const lines = [];
  let [old, now] = [];
  for (const line of patch.replace(/\n$/, "").split("\n")) {
    const [hunk, text] = [HUNK.exec(line), line.slice(1)];
    if (hunk) [old, now] = [Number(hunk[1]), Number(hunk[2])];
    // Of git's heading, only a mode tells more than the file's name does.
    if (old === undefined && !MODE.test(line) && patch.startsWith("diff --git")) continue;
    if (hunk || old === undefined || !/^[-+ ]/.test(line)) lines.push({ kind: "note", text: line });
    else if (line[0] === "-") lines.push({ kind: "removed", text, old: old++ });
    else if (line[0] === "+") lines.push({ kind: "added", text, new: now++ });
    else lines.push({ kind: "same", text, old: old++, new: now++ });
  }
  for (const [before, after] of paired(lines)) if (before && after && before !== after) markChange(before, after);
  return lines;
}

/** Rows of [left, right]. Removed lines stand beside the added ones that follow them. */
export function paired(lines) {
  const rows = [];
  let open = 0;
  for (const line of lines) {
    const mate = line.kind === "added" && rows[open]?.[0];
    if (mate && !line.text && mate.text && rows.length - open < FEW) rows.splice(open++, 0, [undefined, line]);
    else if (mate) rows[open++][1] = line;
    else if (line.kind === "removed") rows.push([line, undefined]);
    else open = rows.push([line.kind === "added" ? undefined : line, line]);
  }
  return rows;
}

/** Gives both lines the `span` in which they differ, if they are much alike. */
function markChange(before, after) {
  const [a, b] = [before, after].map((line) => line.text.match(/[\p{L}\p{N}_]+|./gsu) ?? []);
  const shortest = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shortest && a[head] === b[head]) head++;
  while (head + tail < shortest && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [start, end] = [a.slice(0, head), a.slice(a.length - tail)].map((parts) => parts.join(""));
  if (3 * (start + end).trim().length <= Math.min(before.text.trim().length, after.text.trim().length)) return;
  for (const line of [before, after]) line.span = [start.length, line.text.length - end.length];
}
