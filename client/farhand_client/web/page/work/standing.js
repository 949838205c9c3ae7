// Where a task stands, and what it has used.

import { Badge, useTick } from "../kit/parts.js";
import { html } from "../kit/view.js";
import { count, dollars, dotted, duration } from "../kit/words.js";

export const COLUMNS = {
  STATE_BACKLOG: "Backlog",
  STATE_UP_NEXT: "Up next",
  STATE_IN_PROGRESS: "In progress",
  STATE_IN_REVIEW: "In review",
  STATE_DONE: "Done",
  STATE_CANCELLED: "Cancelled",
};
export const OUTCOMES = {
  OUTCOME_PLAN_READY: ["Plan ready", "accent"],
  OUTCOME_PLAN_AGREED: ["Plan agreed", "good"],
  OUTCOME_CHANGES_VERIFIED: ["Changes verified", "good"],
  OUTCOME_CHANGES_UNVERIFIED: ["Changes unverified", ""],
  OUTCOME_REVIEW_COMPLETED: ["Review completed", "good"],
  OUTCOME_PARTIAL: ["Stopped with partial work", ""],
};
const STATUSES = {
  STATUS_RUNNING: ["Running", "accent"],
  STATUS_ASKING: ["Asks you", "warn"],
  STATUS_PAUSED: ["Paused", ""],
  STATUS_INTERRUPTED: ["Interrupted", "warn"],
  STATUS_EXHAUSTED: ["Out of allowance", "warn"],
  STATUS_FAILED: ["Failed", "bad"],
  STATUS_REVIEW: ["Ready to review", "warn"],
  STATUS_HELD: ["Delivery waits", "warn"],
};

export const hasBegun = (task) => !["STATE_BACKLOG", "STATE_UP_NEXT"].includes(task.state);
export const hasEnded = (task) => ["STATE_DONE", "STATE_CANCELLED"].includes(task.state);
export const isHalted = (task) =>
  ["STATUS_PAUSED", "STATUS_INTERRUPTED", "STATUS_EXHAUSTED", "STATUS_FAILED"].includes(task.status);
export const needsPerson = (task) => !["STATUS_UNSPECIFIED", "STATUS_RUNNING"].includes(task.status);

export function Standing({ task }) {
  const waits = task.blocked_by.length
    ? [`After ${task.blocked_by.join(", ")}`]
    : task.starts_at > 0 && ["About to begin"];
  const [words, tone] = STATUSES[task.status] ?? ((hasEnded(task) ? OUTCOMES[task.outcome] : waits) || []);
  return (
    words && html`<${Badge} tone=${tone}>${task.status === "STATUS_RUNNING" && html`<i class="spinner" />`}${words}<//>`
  );
}

export const cost = (used) => (used.unpriced ? used.usd > 0 && `${dollars(used.usd)} or more` : dollars(used.usd));

/** Time, cost and calls. */
export function Meter({ task }) {
  useTick(task.running_since ? 1 : 0);
  if (!hasBegun(task) || !task.used) return null;
  const running = task.running_since ? Math.max(0, Date.now() - task.running_since) / 1000 : 0;
  return html`<small class="meter">${dotted(duration(task.used.minutes * 60 + running), cost(task.used), count(task.used.steps, "call"))}</small>`;
}
