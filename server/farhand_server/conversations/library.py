"""All conversations as a collection: the overview, search, renaming and deleting."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete

from farhand_proto import library_pb2 as api
from farhand_proto.events_pb2 import Conversation, Event
from farhand_proto.wire import as_text
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import check_no_seat
from farhand_server.conversations.supplies import Supplies
from farhand_server.conversations.worktrees import ChatWorktrees
from farhand_server.errors import Invalid, NotFound, Refusal
from farhand_server.permissions.sandbox.cell import remove_temporary_files
from farhand_server.store import schema
from farhand_server.store.passages import index_title, search
from farhand_server.store.receipts import Command, blank_replies
from farhand_server.store.store import Change

_LONGEST_TITLE = 200
_USUAL_HITS, _MOST_HITS = 50, 500


@dataclass(frozen=True)
class Library:
    records: Records
    supplies: Supplies
    roster: Roster
    worktrees: ChatWorktrees

    async def overview(self) -> api.OverviewReply:
        rows, today = self.supplies.rows, self.supplies.ledger.today()
        return api.OverviewReply(
            hostname=os.uname().nodename,
            home=as_text(str(Path.home().resolve())),
            questions=(await self.records.questions.page("")).questions,
            active=sorted(
                (r for r in rows.in_a_turn() if not r.task), key=lambda row: -row.updated
            ),
            projects=await rows.projects(),
            today_usd=today.usd,
            today_unpriced_calls=today.unpriced_calls,
        )

    async def search(self, request: api.SearchRequest) -> api.SearchReply:
        most = min(request.limit or _USUAL_HITS, _MOST_HITS)
        found = await search(self.records.store, request.words, most + 1)
        reply = api.SearchReply(more=len(found) > most)
        for conversation, number, _, pieces in found[:most]:
            if row := self.supplies.rows.get(conversation):
                reply.hits.add(conversation=row, number=number, pieces=pieces)
        return reply

    async def change(
        self, request: api.ChangeConversationRequest, command: Command
    ) -> Conversation:
        title = " ".join(request.title.split())
        if request.HasField("title") and not 0 < len(title) <= _LONGEST_TITLE:
            raise Invalid(f"A title has 1 to {_LONGEST_TITLE} characters.")
        turns = await self.roster.get(self.supplies.rows.by_prefix(request.conversation).id)
        if request.archived and turns.history.turn:
            raise Refusal("A turn is under way. Interrupt it or let it end, and then archive.")
        row, change = turns.row, Change(when_failed=[turns.void])
        if title:
            row.title = title
            index_title(change, row.id, title)
        if request.HasField("pinned"):
            row.pinned = request.pinned
        if request.HasField("archived"):
            row.archived = request.archived
        turns.recorder.save_row(change)
        return await command.commit(change, row, row.id)

    async def delete(self, request: api.DeleteRequest, command: Command) -> Conversation:
        check_no_seat(row := self.supplies.rows.by_prefix(request.conversation))
        name = row.id
        turns = await self.roster.get(name)
        with turns.held("delete"):
            await turns.stopped()
            await turns.jobs.stop_all()
            await self.worktrees.remove(row)
            command.caller.check()
            change = _erasing(name)
            self.records.journals.engine.append(change, Event(conversation_deleted=name))
            await command.commit(change, Conversation(id=name))
            gone = NotFound(f"The conversation {name} was deleted by {command.caller.name}.")
            turns.void(gone)
            self.records.journals.forget(name, gone)
            await asyncio.to_thread(self.supplies.kept.remove, name)
            await asyncio.to_thread(remove_temporary_files, self.supplies.home, name)
        return turns.row


def _erasing(name: str) -> Change:
    change = Change(scrubs="words")
    for column in (
        schema.conversations.c.id,
        schema.events.c.journal,
        schema.events.c.about,
        schema.orders.c.subject,
        schema.partials.c.conversation,
        schema.passages.c.conversation,
        schema.questions.c.conversation,
        schema.rewinds.c.conversation,
    ):
        change.add(delete(column.table).where(column == name))
    blank_replies(change, name)
    return change
