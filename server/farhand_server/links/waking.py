"""Loads links only in an engine that has one, or is asked about them."""

from typing import TYPE_CHECKING

from sqlalchemy import select

from farhand_proto.upkeep_pb2 import Finding
from farhand_server.conversations.answers import Answers
from farhand_server.conversations.shutout import Shutout
from farhand_server.conversations.supplies import Supplies
from farhand_server.devices.activity import Activity
from farhand_server.devices.listeners import ServerFactory
from farhand_server.devices.serving import Serving
from farhand_server.late import import_apart
from farhand_server.store.schema import links
from farhand_server.tasks.intake import Intake

if TYPE_CHECKING:
    from farhand_server.links.assembly import Links


class Waking:
    def __init__(
        self,
        intake: Intake,
        supplies: Supplies,
        answers: Answers,
        shutout: Shutout,
        serving: Serving,
        activity: Activity,
        make_server: ServerFactory,
    ) -> None:
        self._store = answers.records.store
        self._parts = intake, supplies, answers, shutout, serving, activity, make_server
        self._links: Links | None = None

    async def start(self) -> None:
        """Before any turn goes on, as one may be waiting to write to a link."""
        if self._store.row(select(links.c.id)):
            await self.awake()

    async def awake(self) -> "Links":
        await import_apart("farhand_server.links.assembly")
        from farhand_server.links.assembly import Links

        self._links = self._links or Links(*self._parts)
        return self._links

    def resume(self) -> None:
        if self._links:
            self._links.lines.stir()

    def findings(self) -> list[Finding]:
        return self._links.showing.findings() if self._links else []

    async def close(self) -> None:
        if self._links:
            await self._links.lines.close()
