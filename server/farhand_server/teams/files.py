"""Where templates are: built in, in the engine's home, and in a project."""

import contextlib
import difflib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.home import Home
from farhand_proto.teams_pb2 import TeamsReply, Template
from farhand_proto.wire import as_text
from farhand_server.errors import Invalid, NotFound, Refusal
from farhand_server.settings.files import PROJECT_FOLDER
from farhand_server.settings.reading import read_text
from farhand_server.teams.reading import approach_of, read
from farhand_server.teams.shipped import BUILT_IN
from farhand_server.tools.blueprint import Blueprint

_FOLDER = "teams"
_NAME = re.compile("[a-z0-9][a-z0-9-]{0,39}")
_NAME_RULE = "a team's name is up to 40 lower-case letters, digits and hyphens."
_MOST_FILES = 50


@dataclass(frozen=True)
class Entry:
    name: str
    owner: str
    # None if it is built in.
    path: Path | None = None

    @property
    def text(self) -> str:
        if self.owner == "project" and self.path and self.path.resolve() != self.path:
            raise Invalid(f"{self.path} is reached by a link, which no project's template may be.")
        return read_text(self.path) if self.path else BUILT_IN[self.name]

    def blueprint(self) -> Blueprint:
        """Raises Invalid."""
        if not _NAME.fullmatch(self.name):
            raise Invalid(f"{self.path}: {_NAME_RULE} Rename the file.")
        path = self.path or Path(self.name)
        return read(self.name, self.text, path, of_project=self.owner == "project")

    def template(self) -> Template:
        approach = approach_of(self.name, self.blueprint())
        return Template(approach=approach, owner=self.owner, path=str(self.path or ""))


class Templates:
    """One of the user's own takes the place of a built-in one. A project's takes no other's."""

    def __init__(self, home: Home) -> None:
        self._own = home.root / _FOLDER

    def find(self, typed: str, project: Path | None) -> Entry:
        entries, name = self._entries(project), typed.strip().lower()
        if name not in entries:
            close = difflib.get_close_matches(name[:80], entries, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(entries)}."
            raise NotFound(as_text(f'There is no team "{name[:80]}". {hint}'))
        return entries[name]

    def usable(self, project: Path) -> dict[str, Blueprint]:
        found = {}
        for name, entry in self._entries(project).items():
            with contextlib.suppress(Invalid):
                found[name] = entry.blueprint()
        return found

    def list(self, project: Path | None) -> TeamsReply:
        reply, entries = TeamsReply(), self._entries(project)
        for entry in entries.values():
            try:
                reply.templates.append(entry.template())
            except Invalid as mistake:
                reply.mistakes.append(as_text(str(mistake)))
        for name, entry in self._of_project(project).items():
            if entries[name] != entry:
                taken = f"{entry.path} is not used, as the name {name} is taken. Rename the file."
                reply.mistakes.append(as_text(taken))
        return reply

    def copy(self, typed: str, like: str, project: Path | None, *, in_project: bool) -> Entry:
        name, entries = typed.strip().lower().removesuffix(".toml"), self._entries(project)
        if not _NAME.fullmatch(name):
            raise Invalid(_NAME_RULE.capitalize())
        if in_project and project is None:
            raise Refusal("This folder is no project. Leave --project out, or go to one.")
        original = self.find(like or (name if name in entries else "lean-pair"), project)
        if project and in_project:
            made = Entry(name, "project", project / PROJECT_FOLDER / _FOLDER / f"{name}.toml")
        else:
            made = Entry(name, "home", self._own / f"{name}.toml")
        assert made.path
        if (taken := entries.get(name)) and (in_project or taken.owner == "home"):
            where = taken.path or "Farhand itself"
            raise Refusal(f"There is a team {name} already, in {where}. Choose another name.")
        # What a repository's file may not say is not to become the user's own word by a copy.
        original.blueprint()
        read(name, original.text, original.path or made.path, of_project=in_project)
        if in_project and made.path.resolve() != made.path:
            raise Invalid(f"{made.path} is reached by a link, which no project's template may be.")
        try:
            made.path.parent.mkdir(parents=True, exist_ok=True)
            with made.path.open("x", encoding="utf-8", newline="") as file:
                file.write(original.text)
        except OSError as error:
            raise Refusal(f"Cannot write {made.path}: {error.strerror}.") from None
        return made

    def _entries(self, project: Path | None) -> dict[str, Entry]:
        entries = {name: Entry(name, "built-in") for name in BUILT_IN} | _in(self._own, "home")
        return entries | {n: e for n, e in self._of_project(project).items() if n not in entries}

    def _of_project(self, project: Path | None) -> dict[str, Entry]:
        folder = project and project / PROJECT_FOLDER / _FOLDER
        return _in(folder, "project") if folder and folder != self._own else {}


def _in(folder: Path, owner: str) -> dict[str, Entry]:
    try:
        names = sorted(n for n in os.listdir(folder) if re.fullmatch(r"(?i)[^.].*\.toml", n))
    except OSError:
        return {}
    paths = (folder / name for name in names[:_MOST_FILES])
    return {path.stem.lower(): Entry(path.stem.lower(), owner, path) for path in paths}
