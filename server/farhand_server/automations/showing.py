"""What clients read of automations."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from farhand_proto import automations_pb2 as pb
from farhand_proto.automations_pb2 import Automation
from farhand_proto.upkeep_pb2 import Finding
from farhand_server.automations.book import Book, vouch
from farhand_server.automations.schedule import spell
from farhand_server.automations.triggers import times_of
from farhand_server.caller import Caller
from farhand_server.conversations.opening import Opening
from farhand_server.errors import Refusal
from farhand_server.store.store import Change

_PAGE = 500
_USUAL_HISTORY = 20
_MOST_HISTORY = 1000
_TIMES = 5


@dataclass(frozen=True)
class Showing:
    book: Book
    opening: Opening
    clock: Callable[[], int]

    async def page(
        self, request: pb.ListAutomationsRequest, caller: Caller
    ) -> pb.ListAutomationsReply:
        rows = [record.automation for record in self.book.all]
        if request.HasField("place"):
            project = self.opening.locate(request.place, caller).key
            rows = [row for row in rows if row.project == project]
        rows.sort(key=_order)
        first = bisect_right(rows, request.page, key=_order)
        reply = pb.ListAutomationsReply(automations=rows[first : first + _PAGE])
        if first + _PAGE < len(rows):
            reply.next_page = _order(reply.automations[-1])
        await self.book.history.count(reply.automations)
        return reply

    async def counted(self, row: Automation) -> Automation:
        (copy := Automation()).CopyFrom(row)
        await self.book.history.count([copy])
        return copy

    async def detail(self, request: pb.ShowAutomationRequest) -> pb.AutomationDetail:
        record = self.book.get(request.id)
        row, trigger = record.automation, record.automation.trigger
        detail = pb.AutomationDetail(automation=await self.counted(row), recipe=record.recipe)
        if trigger.cron:
            times = times_of(trigger).upcoming(max(self.clock(), row.due - 1), _TIMES)
            detail.times.extend(spell(time, trigger.zone) for time in times)
        limit = min(request.limit or _USUAL_HISTORY, _MOST_HISTORY)
        history = await self.book.history.newest(row.id, limit + 1, request.before)
        detail.history.extend(history[:limit])
        detail.more = len(history) > limit
        return detail

    def findings(self) -> list[Finding]:
        """For `doctor`."""
        return [
            Finding(
                area="automation",
                level=Finding.LEVEL_WARNING,
                text=f"{row.id} ({row.name}) starts no runs. {row.problem}",
                fix=f'See "farhand automation show {row.id}".',
            )
            for row in (record.automation for record in self.book.all)
            if row.problem
        ]

    async def secret(self, request: pb.ShowAutomationRequest, caller: Caller) -> pb.WebhookSecret:
        record = self.book.get(request.id)
        if not record.secret:
            raise Refusal(f"{record.automation.id} has no webhook, and so no secret.")
        if caller.fingerprint:
            caller.check()
            vouch(record, caller.fingerprint)
            self.book.save(change := Change(), record)
            await self.book.store.commit(change)
        return pb.WebhookSecret(url=record.automation.url, secret=record.secret)


def _order(row: Automation) -> str:
    return f"{row.project}\0{row.created:020}{row.id}"
