"""A project's milestones."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select

from farhand_proto.tasks_pb2 import Milestone, MilestoneRequest
from farhand_proto.work_pb2 import Task
from farhand_server.conversations.journal import Journals
from farhand_server.errors import Invalid, NotFound
from farhand_server.store.schema import milestones, tasks
from farhand_server.store.store import Change
from farhand_server.tasks.shelf import Shelf

_LONGEST_NAME, _LONGEST_ABOUT, _MOST = 80, 2000, 500
_AT_ONCE = 50


@dataclass(frozen=True)
class Milestones:
    shelf: Shelf
    journals: Journals

    def spelled(self, project: str, typed: str) -> str:
        """As the project's own spells it, if it has one of that name in any letter case."""
        name, known = " ".join(typed.split()), self._of(project)
        if len(name) > _LONGEST_NAME:
            raise Invalid(f"A milestone's name may have {_LONGEST_NAME} characters.")
        return next((each for each in known if each.casefold() == name.casefold()), name)

    def ensure(self, change: Change, project: str, name: str, about: str | None = None) -> None:
        known = self._of(project)
        if not name or (name in known and about is None):
            return
        if name not in known and len(known) >= _MOST:
            raise Invalid(f"A project may have {_MOST} milestones. Remove one first.")
        row = {"project": project, "name": name, "about": about or ""}
        change.add(insert(milestones).prefix_with("OR REPLACE"), row)
        self.journals.announce(change, "board")

    async def set(self, project: str, request: MilestoneRequest) -> None:
        name, known = self.spelled(project, request.name), self._of(project)
        if not name:
            raise Invalid("Name the milestone.")
        if len(request.about) > _LONGEST_ABOUT:
            raise Invalid(f"What a milestone is for may have {_LONGEST_ABOUT:,} characters.")
        new = "" if request.remove else " ".join(request.rename.split()) or name
        if new != name and name not in known:
            raise NotFound(f'There is no milestone "{name}". See "farhand milestone".')
        if (twin := self.spelled(project, new)) != name and twin in known:
            raise Invalid(f'There is a milestone "{twin}" already.')
        about = request.about if request.HasField("about") else known.get(name, "")
        self.ensure(change := Change(), project, new, about)
        if new != name:
            # In no order, or SQLite would go through the whole board for it.
            theirs = select(tasks.c.key).where(
                tasks.c.project == project, tasks.c.milestone == name
            )
            keys = [row.key for row in self.shelf.store.rows(theirs)]
            for count, key in enumerate(keys, 1):
                opened = self.shelf.open(key)
                opened.task.milestone = new
                opened.save(change)
                if count % _AT_ONCE == 0:
                    await self.shelf.store.commit(change)
                    change = Change()
            its = milestones.c.project == project, milestones.c.name == name
            change.add(delete(milestones).where(*its))
            self.journals.announce(change, "board")
        await self.shelf.store.commit(change)

    def _of(self, project: str) -> dict[str, str]:
        rows = self.shelf.store.rows(select(milestones).where(milestones.c.project == project))
        return {row.name: row.about for row in rows}


def read_milestones(connection: Connection, project: str) -> list[Milestone]:
    named = select(milestones).where(milestones.c.project == project).order_by(milestones.c.name)
    found = {r.name: Milestone(name=r.name, about=r.about) for r in connection.execute(named)}
    groups = tasks.c.milestone, tasks.c.state
    counts = select(*groups, func.count()).group_by(*groups)
    its = tasks.c.project == project, tasks.c.milestone > "", tasks.c.state != Task.STATE_CANCELLED
    for name, state, count in connection.execute(counts.where(*its)):
        if milestone := found.get(name):
            milestone.tasks += count
            milestone.done += count * (state == Task.STATE_DONE)
    return [*found.values()]
