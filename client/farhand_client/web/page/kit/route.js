// Where the page is, as the address has it: #/MACHINE/PLACE/SUBJECT.

import { Source } from "./view.js";

export const navigation = new Source();
addEventListener("hashchange", () => navigation.changed());

export function route() {
  try {
    const [machine, place, subject] = location.hash.slice(2).split("/").map(decodeURIComponent);
    return { machine, place: place || "new", subject: subject ?? "" };
  } catch {
    return { machine: "", place: "new", subject: "" };
  }
}

export function address(machine, place, subject = "") {
  return `#/${[machine.key, place, subject].filter(Boolean).map(encodeURIComponent).join("/")}`;
}

export function go(machine, place, subject) {
  location.hash = address(machine, place, subject);
}
