"""Prompt files, which are slash commands: finding them, and filling in their arguments."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.projects_pb2 import SlashCommand
from farhand_proto.wire import MAX_MESSAGE_BYTES, MIB, as_text
from farhand_server.errors import Invalid
from farhand_server.instructions import front_matter
from farhand_server.instructions.front_matter import Headed
from farhand_server.instructions.reader import Reader

_LONGEST_SUMMARY = 200
_MOST_WORDS = 100
_NAME = re.compile(r"\w[\w.:-]{0,99}")
_TYPED = re.compile(r"/(\w[\w.:/-]{0,120})(?:\s+(.*))?", re.DOTALL)
# Not a shell's rules: an apostrophe in a word and a backslash in a path stay as they are.
_WORD = re.compile(r"""(\w+=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))""")
_PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS\[(\d{1,2})\]|\{(CLAUDE_SKILL_DIR)\}|(\w+|\$))")
_FROM_ZERO = re.compile(r"\$0(?!\w|[.,]\d)")
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`|^```!", re.MULTILINE)
_NOT_RUN = "[The commands marked with ! above have not been run. Run those whose output you need.]"


@dataclass(frozen=True)
class Prompt:
    command: SlashCommand
    template: str
    # What the front matter calls the first arguments.
    names: tuple[str, ...]
    # A skill's own folder.
    folder: str
    # Codex writes one dollar as two. Elsewhere, two are a shell's or a formula's.
    doubles_dollars: bool = False

    def expand(self, arguments: str) -> str:
        """Words that no placeholder takes are added at the end, so none is lost."""
        found = list(itertools.islice(_WORD.finditer(arguments), _MOST_WORDS))
        words = [(word[1] or "") + (word[2] or word[3] or word[4] or "") for word in found]
        first = 0 if _FROM_ZERO.search(self.template) else 1
        # For each placeholder, which word it takes, and its text.
        values = {str(at + first): (at, word) for at, word in enumerate(words)}
        values |= {n: (at, w) for at, (n, w) in enumerate(zip(self.names, words, strict=False))}
        for at, word in enumerate(found):
            if word[1]:
                values[word[1][:-1]] = at, words[at].removeprefix(word[1])
        values |= {f"[{at}]": (at, word) for at, word in enumerate(words)}
        values["ARGUMENTS"] = -1, arguments
        if self.folder:
            values["CLAUDE_SKILL_DIR"] = -2, self.folder
        if self.doubles_dollars:
            values["$"] = -2, "$"
        taken: set[int] = set()
        size = len(self.template.encode())

        def fill(placeholder: re.Match[str]) -> str:
            nonlocal size
            key = f"[{placeholder[1]}]" if placeholder[1] else placeholder[2] or placeholder[3]
            at, text = values.get(key, (-2, placeholder[0]))
            taken.add(at)
            if (size := size + len(text.encode())) > MAX_MESSAGE_BYTES:
                limit = f"{MAX_MESSAGE_BYTES // MIB} MB"
                raise Invalid(f"With those words, /{self.command.name} is over {limit}.")
            return text

        parts = [_PLACEHOLDER.sub(fill, self.template)]
        if -1 not in taken and not taken.issuperset(range(len(words))):
            parts.append(f"Arguments: {arguments}")
        if _INLINE_COMMAND.search(self.template):
            parts.append(_NOT_RUN)
        if self.folder:
            parts.append(f"[This skill's paths are relative to its folder, {self.folder}]")
        return "\n\n".join(parts)


def prompt_of(
    name: str, path: str, headed: Headed, folder: str = "", codex: bool = False
) -> Prompt:
    summary = headed.words("description") or headed.first_line
    command = SlashCommand(name=name, path=path, summary=as_text(summary[:_LONGEST_SUMMARY]))
    command.takes = as_text(headed.words("argument-hint")[:80])
    names = " ".join(headed.items("arguments")).split()
    return Prompt(command, headed.body, tuple(names), folder, codex)


def find_prompts(reader: Reader, folder: Path, *, foreign: bool) -> Iterator[Prompt]:
    for path in reader.markdown_below(folder, foreign=foreign):
        name = ":".join(path.relative_to(folder).parts)[:-3].lower().replace(" ", "-")
        if not _NAME.fullmatch(name):
            reader.complain(path, 0, "a command's name has only letters, digits and hyphens.")
            continue
        file = reader.read(path, foreign=foreign)
        if file and (headed := front_matter.split(reader, file)) and headed.body:
            yield prompt_of(name, reader.name(path), headed, codex=folder.name == "prompts")


def expand(prompts: Mapping[str, Prompt], text: str) -> str:
    """What the model is sent for a message that is one of these commands, else ""."""
    if not (typed := _TYPED.fullmatch(text)):
        return ""
    name = typed[1].lower().replace("/", ":")
    prompt = prompts.get(name) or prompts.get(name.removeprefix("prompts:"))
    return prompt.expand((typed[2] or "").strip()) if prompt else ""
