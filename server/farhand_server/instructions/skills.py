"""Agent Skills: folders with a SKILL.md, listed by name and read on use."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.projects_pb2 import Skill
from farhand_proto.wire import as_text
from farhand_server.errors import Refusal
from farhand_server.instructions import front_matter
from farhand_server.instructions.prompts import Prompt, prompt_of
from farhand_server.instructions.reader import Fence, Reader
from farhand_server.permissions.places import is_within, spell

LISTING_BYTES = 8000
_LONGEST_DESCRIPTION = 1024
_MOST_FILES_NAMED = 50
_NAME = re.compile(r"\w[\w.:-]{0,63}")


def find_skills(
    reader: Reader, folder: Path, *, foreign: bool, depth: int = 3
) -> Iterator[tuple[Skill, Prompt | None]]:
    """Each skill, and the slash command that it is too. Skills may be sorted into subfolders."""
    for name, inner in sorted(reader.entries(folder, foreign=foreign).items()):
        if name.startswith(".") or name == "node_modules" or not os.path.isdir(inner):
            continue
        if path := reader.find(inner, "skill.md", foreign=foreign):
            yield from _skill(reader, path, foreign)
        elif depth:
            yield from find_skills(reader, inner, foreign=foreign, depth=depth - 1)


def _skill(reader: Reader, path: Path, foreign: bool) -> Iterator[tuple[Skill, Prompt | None]]:
    file = reader.read(path, foreign=foreign)
    if not (file and (headed := front_matter.split(reader, file))):
        return
    names = (headed.words("name"), path.parent.name.replace(" ", "-"))
    name = next((each.lower() for each in names if _NAME.fullmatch(each)), "")
    about = f"{headed.words('description') or headed.first_line} {headed.words('when_to_use')}"
    if not (name and about.strip()):
        what = "a skill needs a name, of at most 64 letters, digits and hyphens, and a description."
        reader.complain(path, 1, what)
        return
    if as_text(real := os.path.realpath(path.parent)) != real:
        reader.complain(path, 0, "it is left out, as its path is not UTF-8.")
        return
    skill = Skill(name=name, folder=real, file=path.name, path=reader.name(path), foreign=foreign)
    skill.description = as_text(about.strip()[:_LONGEST_DESCRIPTION])
    skill.listed = not headed.says("disable-model-invocation", usually=False)
    typed = prompt_of(name, skill.path, headed, real)
    yield skill, typed if headed.says("user-invocable", usually=True) else None


def listing(skills: Sequence[Skill]) -> str:
    """A line for each, within the budget: descriptions are cut first, and then names."""
    lines = [f"- {skill.name}: {skill.description}".encode() for skill in skills]
    shortest = [len(skill.name.encode()) + 2 for skill in skills]
    for most in (*range(4 * _LONGEST_DESCRIPTION, 0, -16), 0):
        widths = [min(len(line), least + most) for line, least in zip(lines, shortest, strict=True)]
        if sum(widths) + len(widths) <= LISTING_BYTES:
            break
    ends = itertools.accumulate(width + 1 for width in widths)
    kept = [
        line[:width].decode(errors="ignore")
        for line, width, end in zip(lines, widths, ends, strict=True)
        if end <= LISTING_BYTES
    ]
    more = len(skills) - len(kept)
    return "\n".join([*kept, *[f'({more} more: the name "?" lists all)'] * bool(more)])


def readable_folders(skills: Sequence[Skill]) -> list[Path]:
    """Those of the user's skills. A link to the whole home opens nothing."""
    home = Path.home().resolve()
    return [Path(s.folder) for s in skills if not (s.foreign or is_within(home, s.folder))]


@dataclass(frozen=True)
class Shelf:
    """The skills that the model may load."""

    skills: Sequence[Skill]
    fence: Fence

    def load(self, name: str) -> str:
        """This blocks. Raises Refusal."""
        skill = next((each for each in self.skills if each.name == name), None)
        if skill is None:
            known = ", ".join(each.name for each in self.skills)
            raise Refusal(f"There is no skill {name!r}. There are: {known}.")
        reader, folder = Reader(self.fence), Path(skill.folder)
        file = reader.read(folder / skill.file, foreign=skill.foreign)
        if not (file and (headed := front_matter.split(reader, file))):
            raise Refusal(" ".join(reader.problems))
        others = (
            spell(path.relative_to(folder))
            for path in itertools.islice(_files(folder), 20 * _MOST_FILES_NAMED)
            if path != file.path and not reader.bar(path, foreign=skill.foreign)
        )
        named = ", ".join(itertools.islice(others, _MOST_FILES_NAMED))
        text = prompt_of(name, skill.path, headed, skill.folder).expand("")
        return "\n".join([text, *[f"[Its other files: {named}]"] * bool(named), *reader.problems])


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(f for f in folders if not f.startswith((".", "__", "node_modules")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
