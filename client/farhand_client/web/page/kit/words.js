// Amounts, times and enums as the page spells them.

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

export function span(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.max(0, Math.floor(seconds / size))}${unit}`;
}

export function ago(time) {
  const seconds = (Date.now() - time) / 1000;
  return seconds < 60 ? "just now" : `${span(seconds)} ago`;
}

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}s`;
  return `${span(seconds)} ${span(seconds % UNITS.find(([, size]) => seconds >= size)[1])}`;
}

const HOUR = { hour: "numeric", minute: "2-digit" };
const DAY = { month: "short", day: "numeric", ...HOUR };
// Made when first needed, which takes the browser a while.
let hours;
let days;

export function clock(time) {
  hours ??= new Intl.DateTimeFormat(undefined, HOUR);
  days ??= new Intl.DateTimeFormat(undefined, DAY);
  const when = new Date(time);
  return (when.toDateString() === new Date().toDateString() ? hours : days).format(when);
}

export function dollars(amount) {
  if (amount > 0 && amount < 0.0001) return "<$0.0001";
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function compact(number) {
  const [mark, size] = [
    ["B", 1e9],
    ["M", 1e6],
    ["k", 1e3],
  ].find(([, size]) => number >= size * 0.99995) ?? ["", 1];
  return `${Number((number / size).toFixed(1))}${mark}`;
}

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const leaf = (path) => path.split("/").findLast(Boolean) ?? path;
export const capital = (words) => words.charAt(0).toUpperCase() + words.slice(1);

/** STATE_UP_NEXT as "up-next". A value from a newer engine comes as a number. */
export function word(value) {
  if (typeof value !== "string") return "unknown";
  return value
    .slice(value.indexOf("_") + 1)
    .toLowerCase()
    .replaceAll("_", "-");
}

const UNSEEN = String.raw`[\p{Cc}\p{Cf}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]`;
// Emoji and some scripts need a joiner, one at a time.
const JOINED = String.raw`(?<=[^\0-\x7f])(?<!${UNSEEN})(\ufe0f\u200d|[\ufe0f\u200c]|\u200d)`;
const HIDDEN = new RegExp(String.raw`${JOINED}|(?![\n\t])${UNSEEN}`, "gu");

/** For what a person approves or copies: characters that hide or reorder text are spelt out. */
export function literal(text) {
  return text.replace(HIDDEN, (found, joiner) => {
    const digits = found.codePointAt(0).toString(16).padStart(4, "0");
    return joiner ?? (digits.length > 4 ? `\\u{${digits}}` : `\\u${digits}`);
  });
}
