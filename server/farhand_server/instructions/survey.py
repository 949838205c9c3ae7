"""Finds all that is written for the agent at a place, and keeps it until a file changes."""

import asyncio
import functools
import operator
import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from farhand_proto.projects_pb2 import Document, Skill, Version
from farhand_proto.wire import as_text
from farhand_server.instructions.documents import Documents
from farhand_server.instructions.prompts import Prompt, find_prompts
from farhand_server.instructions.reader import Fence, Reader, TooMuch
from farhand_server.instructions.skills import find_skills
from farhand_server.settings.files import PROJECT_FOLDER, Loaded, SettingsFiles, spelled
from farhand_server.settings.schema import PROJECT_KEYS, fields

T = TypeVar("T")

_MOST_SKILLS, _MOST_COMMANDS = 500, 1000
_KEPT = 64
# The agents' folders in a project, the one that counts most first.
_PROJECT_FOLDERS = (PROJECT_FOLDER, ".agents", ".claude", ".codex", ".opencode")


@dataclass(frozen=True)
class Survey:
    # It has no number and no time yet.
    version: Version
    prompts: Mapping[str, Prompt]


@dataclass(frozen=True)
class Nearby:
    documents: list[Document]
    problems: list[str]


@dataclass
class _Stamped(Generic[T]):
    """Results, each good for as long as all that was looked at for it is the same."""

    _kept: dict[Hashable, tuple[Reader, T]] = field(default_factory=dict)

    async def get(self, key: Hashable, fence: Fence, work: Callable[[Reader], T]) -> T:
        def renew(old: tuple[Reader, T] | None) -> tuple[Reader, T]:
            if old and old[0].still_holds():
                return old
            return (reader := Reader(fence)), work(reader)

        kept = self._kept.pop((key, fence), None)
        if not (kept and kept[0].is_untouched()):
            kept = await asyncio.to_thread(renew, kept)
        self._kept[key, fence] = kept
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        return kept[1]


class Surveyor:
    def __init__(self, settings: SettingsFiles, closed: tuple[Path, ...]) -> None:
        self._settings = settings
        self._closed = closed
        self._surveys: _Stamped[Survey] = _Stamped()
        self._nearby: _Stamped[Nearby] = _Stamped()

    def fence(self, root: Path | None, loaded: Loaded) -> Fence:
        # Where the rules that deny cannot be read, any file may be one that they name.
        denied = ["read /"] if loaded.lost_denials else loaded.settings.permissions.deny
        return Fence(root, self._closed, tuple(denied))

    async def survey(self, root: Path | None, folder: str, variables: Mapping[str, str]) -> Survey:
        """`folder` is where the person is, relative to the project's `root`."""
        loaded, home = self._settings.load(root), Path.home()
        # The user's folders, the one that counts most first.
        homes = (
            self._settings.machine.parent,
            home / ".agents",
            home / (variables.get("CLAUDE_CONFIG_DIR") or ".claude"),
            home / (variables.get("CODEX_HOME") or ".codex"),
            home / (variables.get("XDG_CONFIG_HOME") or ".config") / "opencode",
        )
        is_own = loaded.sources.get("project.background") == self._settings.machine
        values = _values(loaded)
        key = folder, homes, is_own, tuple(values.items()), loaded.mistakes

        def work(reader: Reader) -> Survey:
            gathering = _Gathering(reader, homes, folder)
            reader.problems += loaded.mistakes
            try:
                if not loaded.lost_denials:
                    gathering.gather(loaded.settings.project.background, foreign=not is_own)
            except TooMuch as error:
                reader.problems.append(str(error))
            return gathering.result(values)

        return await self._surveys.get(key, self.fence(root, loaded), work)

    async def nearby(self, fence: Fence, folder: Path) -> Nearby:
        """The instructions of one folder of the project."""

        def work(reader: Reader) -> Nearby:
            documents = Documents(reader)
            try:
                documents.of_project(folder)
            except TooMuch as error:
                reader.problems.append(str(error))
            return Nearby(documents.found, reader.problems)

        return await self._nearby.get(folder, fence, work)


def _values(loaded: Loaded) -> dict[str, str]:
    values = {key: operator.attrgetter(key)(loaded.settings) for key in PROJECT_KEYS}
    return {key: spelled(value) for key, value in values.items() if value != fields()[key].default}


class _Gathering:
    def __init__(self, reader: Reader, homes: tuple[Path, ...], folder: str) -> None:
        self._reader = reader
        self._homes = homes
        root, below = reader.fence.root, Path(folder)
        # From the root down.
        self._chain = [root / each for each in reversed((below, *below.parents))] if root else []
        self._documents = Documents(reader)
        self._skills: dict[str, Skill] = {}
        self._prompts: dict[str, Prompt] = {}
        # The deepest folder that added anything.
        self._deepest = Path()

    def gather(self, background: list[str], *, foreign: bool) -> None:
        reader, documents = self._reader, self._documents
        own, *others = self._homes
        for folder in (*reversed(others), Path.home(), own):
            documents.of_user(folder)
        documents.rules(self._homes[2] / "rules", foreign=False)
        for folder in self._chain:
            before = len(documents.found)
            documents.of_project(folder)
            if rules := reader.find(folder, ".claude/rules", foreign=True):
                documents.rules(rules, foreign=True)
            self._note(folder, len(documents.found) > before)
        for name in background if self._chain else ():
            path = Path(os.path.normpath(self._chain[0] / os.path.expanduser(name)))
            if foreign or reader.is_file(path):
                documents.background(path, foreign=foreign)
        for folder in reversed(self._chain):
            before = len(self._skills)
            for name in _PROJECT_FOLDERS:
                if found := reader.find(folder, name, foreign=True):
                    self._abilities(found, foreign=found not in self._homes)
            self._note(folder, len(self._skills) > before)
        for folder in self._homes:
            self._abilities(folder, foreign=False)

    def result(self, values: dict[str, str]) -> Survey:
        version = Version(settings=values, documents=self._documents.found)
        version.skills.extend(skill for _, skill in sorted(self._skills.items()))
        version.problems.extend(map(as_text, self._reader.problems))
        version.project = str(self._reader.fence.root or "")
        version.folder = str(self._deepest) if self._deepest.parts else ""
        return Survey(version, dict(sorted(self._prompts.items())))

    def _note(self, folder: Path, added: bool) -> None:
        if added:
            self._deepest = max(self._deepest, folder.relative_to(self._chain[0]))

    def _abilities(self, home: Path, *, foreign: bool) -> None:
        """Of two with one name, the first that is found counts."""
        reader = self._reader
        find = functools.partial(reader.find, home, foreign=foreign)
        for folder in filter(None, map(find, ("skills", "skill"))):
            for skill, prompt in find_skills(reader, folder, foreign=foreign):
                if len(self._skills) >= _MOST_SKILLS:
                    reader.complain(
                        folder, 0, f"skills past the first {_MOST_SKILLS} are left out."
                    )
                    break
                if self._skills.setdefault(skill.name, skill) is skill and prompt:
                    self._prompts.setdefault(skill.name, prompt)
        # A repository's `prompts` folders are no agent's slash commands.
        names = ("commands", "command", *["prompts"] * (home == self._homes[3]))
        for folder in filter(None, map(find, names)):
            for prompt in find_prompts(reader, folder, foreign=foreign):
                if len(self._prompts) >= _MOST_COMMANDS:
                    reader.complain(
                        folder, 0, f"commands past the first {_MOST_COMMANDS:,} are left out."
                    )
                    break
                self._prompts.setdefault(prompt.command.name, prompt)
