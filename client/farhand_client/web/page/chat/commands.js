// A message that begins with a slash. One that names no command is not paid for as a question.

const TYPED = /^\/([\w:-]+)(?:\s+(.*))?$/s;

/** The fields that it changes in its request. The engine expands prompt files and skills. */
export async function commandIn(machine, place, text) {
  const [, typed, words = ""] = TYPED.exec(text) ?? [];
  if (!typed) return {};
  const name = typed.toLowerCase().replace(/^prompts:/, "");
  if (name === "compact") return { compact: true, text: words };
  const { commands } = await machine.call("Projects.Commands", { place });
  const names = ["compact", ...commands.map((each) => each.name)];
  if (names.includes(name)) return {};
  const known = names.slice(0, 12).map((each) => `/${each}`);
  throw new Error(
    `The page has no command /${typed}, only ${known.join(", ")}${names.length > 12 ? " and more" : ""}. To send it, put a space before it.`,
  );
}
