"""Each project's numbered versions of its settings and instructions, as the store holds them."""

import asyncio
import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import bindparam, func, insert, select

from farhand_proto.events_pb2 import Pin
from farhand_proto.projects_pb2 import Skill, Version
from farhand_proto.wire import now
from farhand_server.errors import NotFound
from farhand_server.instructions.skills import readable_folders
from farhand_server.permissions.places import spell
from farhand_server.settings.reading import build
from farhand_server.settings.schema import Settings, fields
from farhand_server.store.schema import project_versions as table
from farhand_server.store.store import Change, Store

_OF_PROJECT = table.c.project == bindparam("project")
_HIGHEST = select(func.max(table.c.number)).where(_OF_PROJECT)
_NEWEST = (
    select(table.c.number, table.c.digest)
    .where(_OF_PROJECT, table.c.folder == bindparam("folder"))
    .order_by(table.c.number.desc())
    .limit(1)
)
_ONE = select(table.c.body).where(_OF_PROJECT, table.c.number == bindparam("number"))
_PAGE = (
    select(table.c.number, table.c.time, table.c.device, table.c.folder, table.c.changes)
    .where(_OF_PROJECT, table.c.number < bindparam("before"))
    .order_by(table.c.number.desc())
    .limit(200)
)
_MOST_CHANGES = 20


@dataclass(frozen=True, eq=False)
class Pinned:
    """A version, with what each step needs of it worked out."""

    version: Version
    settings: Settings
    listed_skills: tuple[Skill, ...]
    # The folders of the user's skills, and the rules by which they are read without a question.
    skill_folders: tuple[Path, ...]
    rules: frozenset[str]


class Versions:
    """Conversations that begin in a folder with files of its own have their own line of them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._numbering = asyncio.Lock()
        self._pinned = functools.lru_cache(32)(self._read)

    def number_of(self, version: Version) -> int:
        """That of the newest, if it is the same as this one, else 0."""
        row = self._store.row(_NEWEST, {"project": version.project, "folder": version.folder})
        return row.number if row and row.digest == _digest(version) else 0

    async def pin(self, version: Version, device: str) -> Pin:
        """Store it, if it differs from the newest."""
        async with self._numbering:
            number = self.number_of(version) or await self._add(version, device)
        return Pin(project=version.project, version=number)

    def pinned(self, pin: Pin) -> Pinned:
        return self._pinned(pin.project, pin.version)

    async def page(self, project: str, before: int) -> list[Version]:
        values = {"project": project, "before": before or 2**32}
        rows = await self._store.read(lambda connection: connection.execute(_PAGE, values).all())
        return [Version(project=project, **row._asdict()) for row in rows]

    def _read(self, project: str, number: int) -> Pinned:
        version = Version()
        if number:
            if not (row := self._store.row(_ONE, {"project": project, "number": number})):
                raise NotFound(f'There is no version {number}. See "farhand project history".')
            version.ParseFromString(row.body)
        values = {key: json.loads(v) for key, v in version.settings.items() if key in fields()}
        listed = tuple(skill for skill in version.skills if skill.listed)
        folders = tuple(readable_folders(version.skills))
        rules = frozenset(f"read-under {spell(folder)}" for folder in folders)
        return Pinned(version, build(values), listed, folders, rules)

    async def _add(self, version: Version, device: str) -> int:
        key = {"project": version.project, "folder": version.folder}
        newest = self._store.row(_NEWEST, key) or self._store.row(_NEWEST, key | {"folder": ""})
        earlier = self._pinned(version.project, newest.number if newest else 0).version
        stored = Version(time=now(), device=device, changes=_changes(earlier, version))
        stored.number = (self._store.rows(_HIGHEST, key)[0][0] or 0) + 1
        stored.MergeFrom(version)
        row = {name: getattr(stored, name) for name in ("number", "time", "device", "changes")}
        change = Change()
        body = {"digest": _digest(version), "body": stored.SerializeToString()}
        change.add(insert(table), key | row | body)
        await self._store.commit(change)
        return stored.number


def _digest(version: Version) -> str:
    return hashlib.sha256(version.SerializeToString(deterministic=True)).hexdigest()


def _changes(earlier: Version, later: Version) -> str:
    def parts(version: Version) -> dict[str, object]:
        return {
            **{document.path: document for document in version.documents},
            **dict(sorted(version.settings.items())),
            **{f"skill {skill.name}": skill for skill in version.skills},
        }

    old, new = parts(earlier), parts(later)
    named = [
        f"{'added' if name not in old else 'changed' if name in new else 'removed'} {name}"
        for name in new | old
        if old.get(name) != new.get(name)
    ]
    if earlier.problems != later.problems:
        named.append("a file has a mistake" if later.problems else "mistakes mended")
    more = len(named) - _MOST_CHANGES
    return ", ".join(named[:_MOST_CHANGES]) + f" and {more} more" * (more > 0)
