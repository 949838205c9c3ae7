"""Puts a project's instructions before the model, and tells the user of mistakes in them."""

import functools
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from farhand_proto.events_pb2 import Briefed, Event, Notice, TurnStarted
from farhand_proto.projects_pb2 import Document
from farhand_proto.wire import as_text
from farhand_server.agents.agent import Recorder
from farhand_server.agents.prompt import prompt
from farhand_server.instructions.documents import MOST_BYTES
from farhand_server.instructions.reader import Fence
from farhand_server.instructions.skills import Shelf, listing
from farhand_server.instructions.survey import Surveyor
from farhand_server.instructions.versions import Pinned, Versions
from farhand_server.permissions import globs
from farhand_server.permissions.places import is_within
from farhand_server.providers.model import Provider
from farhand_server.settings.files import Loaded

_MOST_NOTICES = 5
_DEEPEST = 32
# The folders in these are other people's packages, whose instruction files are not the project's.
_OF_STRANGERS = {"node_modules", "site-packages", "vendor", "third_party", "Pods", "_deps"}


class Briefing:
    """For one conversation."""

    def __init__(
        self, versions: Versions, surveyor: Surveyor, recorder: Recorder, workspace: Path
    ) -> None:
        self._versions = versions
        self._surveyor = surveyor
        self._recorder = recorder
        self._briefs = recorder.history.briefs
        self._workspace = workspace

    @property
    def pinned(self) -> Pinned:
        return self._versions.pinned(self._briefs.pin)

    def system_prompt(self, *, discussion: bool) -> str:
        usual = _system_prompt(self.pinned, None if discussion else self._workspace)
        duty = self._recorder.history.last_turn.duty.instructions
        return f"{usual}\n\n{duty}" if duty else usual

    def for_a_program(self, started: TurnStarted, *, discussion: bool) -> str:
        """What joins the system prompt that claude or codex has of its own."""
        usual = _system_prompt(self.pinned, None if discussion else self._workspace, "native")
        return f"{usual}\n\n{started.duty.instructions}".rstrip()

    def shelf(self, loaded: Loaded) -> Shelf | None:
        skills = self.pinned.listed_skills
        return Shelf(skills, self._fence(loaded)) if skills else None

    def begin(self, started: TurnStarted, provider: Provider) -> None:
        self._tell(self.pinned.version.problems)
        is_asked_for = started.allowance.usd and "usd" not in started.allowance.of_lead
        # A seat always has a cap: its share of the task's allowance.
        is_seat = started.headless and started.duty.instructions
        if is_asked_for and not (provider.price_known or is_seat):
            self._tell(
                [f"The price of {started.model} is unknown, so limits.turn_usd is not kept."]
            )

    def _tell(self, problems: Iterable[str]) -> None:
        """Each is told once in a conversation."""
        sentences = [*dict.fromkeys(map(as_text, problems))]
        if (more := len(sentences) - _MOST_NOTICES) > 1:
            sentences[_MOST_NOTICES:] = [f'"farhand project" lists {more} more such mistakes.']
        for text in sentences:
            if text not in self._briefs.noticed:
                self._recorder.record(Event(notice=Notice(text=text)))

    async def catch_up(self, loaded: Loaded) -> None:
        """Before a request: show what is written for the files that the model has just touched."""
        version = self.pinned.version
        if loaded.mistakes:
            self._tell(loaded.mistakes)
        if not (self._briefs.touched and version.project):
            return
        files = self._touched()
        folders = {folder for file in files for folder in file.parents[:-1][-_DEEPEST:]}
        # A pattern that names a folder covers all that is in it.
        paths = [*map(str, (*files, *folders))]
        found = [
            document
            for document in version.documents
            if any(any(map(globs.matcher(p), paths)) for p in document.patterns)
        ]
        for folder in sorted(f for f in folders if _OF_STRANGERS.isdisjoint(f.parts[:-1])):
            nearby = await self._surveyor.nearby(self._fence(loaded), self._workspace / folder)
            self._tell(nearby.problems)
            found += nearby.documents
        if found:
            self._show(found, had={each.text for each in version.documents if not each.patterns})

    def _fence(self, loaded: Loaded) -> Fence:
        return self._surveyor.fence(self._workspace if self._briefs.pin.project else None, loaded)

    def _touched(self) -> list[Path]:
        root, typed = str(self._workspace), dict.fromkeys(self._briefs.touched)
        paths = (os.path.normpath(os.path.join(root, os.path.expanduser(each))) for each in typed)
        return [Path(path[len(root) :].lstrip("/")) for path in paths if is_within(path, root)]

    def _show(self, documents: list[Document], had: set[str]) -> None:
        new: dict[str, Document] = {}
        room = MOST_BYTES
        for document in documents:
            digest = hashlib.sha256(document.SerializeToString()).hexdigest()[:16]
            is_new = not (document.text in had or digest in self._briefs.shown or digest in new)
            # What has no room comes with the next touch.
            if is_new and len(document.text.encode()) <= room:
                new[digest], room = document, room - len(document.text.encode())
        if new:
            text = prompt("nearby", files=_framed(new.values()))
            self._recorder.record(Event(briefed=Briefed(text=text, digests=new)))
            names = ", ".join(document.path for document in new.values())
            self._recorder.record(Event(notice=Notice(text=f"Read the instructions in {names}.")))


@functools.lru_cache(32)
def _system_prompt(pinned: Pinned, workspace: Path | None, opening: str = "system") -> str:
    project = pinned.settings.project
    documents = [each for each in pinned.version.documents if not each.patterns]
    if project.instructions.strip():
        documents.append(Document(path="project.instructions", text=project.instructions.strip()))
    parts = [prompt(opening, workspace=workspace) if workspace else prompt("discussion")]
    if documents:
        parts.append(prompt("instructions", files=_framed(documents)))
    if workspace and project.setup:
        parts.append(prompt("setup", commands="\n".join(project.setup)))
    if workspace and project.checks:
        parts.append(prompt("checks", commands="\n".join(project.checks)))
    if workspace and pinned.listed_skills:
        parts.append(prompt("skills", listing=listing(pinned.listed_skills)))
    return "\n\n".join(parts)


def _framed(documents: Iterable[Document]) -> str:
    return "\n\n".join(prompt("document", path=each.path, text=each.text) for each in documents)
