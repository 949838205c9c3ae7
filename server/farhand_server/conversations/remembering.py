"""What a person does with notes and standing orders, from a place."""

import re
from dataclasses import dataclass

from farhand_proto import memory_pb2 as api
from farhand_proto.conversations_pb2 import Place
from farhand_proto.events_pb2 import Note
from farhand_server.caller import Caller
from farhand_server.conversations.opening import Opening
from farhand_server.errors import Invalid, Refusal
from farhand_server.memory.keeper import aimed, placed, project_at, project_of
from farhand_server.memory.notes import Notes, about
from farhand_server.memory.orders import Orders
from farhand_server.memory.wording import checked
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change

_USUAL_PAGE, _LARGEST_PAGE, _LONGEST_SEARCH = 200, 1000, 1000


@dataclass(frozen=True)
class Remembering:
    notes: Notes
    orders: Orders
    opening: Opening

    async def page(self, request: api.NotesRequest, caller: Caller) -> api.NotesReply:
        if len(request.words) > _LONGEST_SEARCH:
            raise Invalid(f"A search may have {_LONGEST_SEARCH:,} characters.")
        project, off = self._here(request.place, caller)
        most = min(request.limit or _USUAL_PAGE, _LARGEST_PAGE)
        if request.id:
            found = [self.notes.get(request.id)]
        else:
            reach = None if request.all else project
            found = await self.notes.page(reach, request.words, request.before, most + 1)
        return api.NotesReply(notes=found[:most], more=len(found) > most, off=off, project=project)

    async def add(self, request: api.AddNoteRequest, command: Command) -> api.AddNoteReply:
        project, off = self._here(request.place, command.caller)
        if off:
            raise Refusal(off)
        note = placed(Note(text=request.text, source=command.caller.name), request.scope, project)
        async with self.notes.writing:
            command.caller.check()
            note, known = self.notes.add(change := Change(), note)
            reply = api.AddNoteReply(note=note, known=known)
            return await command.commit(change, reply, about(note))

    async def edit(self, request: api.EditNoteRequest, command: Command) -> Note:
        async with self.notes.writing:
            command.caller.check()
            note = self.notes.get(request.id)
            if request.HasField("text") and checked(request.text, "A note") != note.text:
                note.text, note.by_agent, note.source = request.text, False, command.caller.name
            if request.scope:
                placed(note, request.scope, self._project(request.place, command.caller))
            change = Change()
            if note != self.notes.get(request.id):
                self.notes.replace(change, note)
            return await command.commit(change, note, about(note))

    async def forget(self, request: api.ForgetRequest, command: Command) -> api.NotesReply:
        if not 0 < len(request.ids) <= _LARGEST_PAGE:
            raise Invalid(f"Name 1 to {_LARGEST_PAGE:,} notes to forget.")
        async with self.notes.writing:
            command.caller.check()
            gone = self.notes.forget(change := Change(), list(request.ids))
            # A retry is told which were forgotten, but their words are not kept for it.
            wordless = [Note(id=note.id, scope=note.scope) for note in gone]
            await command.commit(change, api.NotesReply(notes=wordless))
            return api.NotesReply(notes=gone)

    def standing(self, request: api.OrdersRequest, caller: Caller) -> api.OrdersReply:
        if request.all:
            return api.OrdersReply(orders=self.orders.all())
        return api.OrdersReply(orders=self.orders.binding(*self._subjects(request, caller)))

    async def order(self, request: api.AddOrderRequest, command: Command) -> api.AddOrderReply:
        caller = command.caller
        order = api.Order(text=request.text, device=caller.name)
        async with self.notes.writing:
            caller.check()
            aimed(order, request.scope, *self._subjects(request, caller))
            order, known = self.orders.add(change := Change(), order, caller.fingerprint)
            reply = api.AddOrderReply(order=order, known=known)
            return await command.commit(change, reply, request.conversation or None)

    async def remove(self, request: api.RemoveOrderRequest, command: Command) -> api.Order:
        command.caller.check()
        order = self.orders.remove(change := Change(), request.id)
        return await command.commit(change, order, order.subject or None)

    def _project(self, place: Place, caller: Caller) -> str:
        return project_at(self.opening.locate(place, caller).root)

    def _here(self, place: Place, caller: Caller) -> tuple[str, str]:
        """The place's project, and why memory is off there, if it is."""
        root = self.opening.locate(place, caller).root
        loaded, off = self.opening.settings.load(root), ""
        if loaded.lost_memory:
            off = f"Memory is off until this is mended: {loaded.lost_memory}"
        elif not loaded.settings.memory.enabled:
            source = loaded.sources["memory.enabled"]
            off = f"Memory is off: memory.enabled is false in {source}. Remove that line to use it."
        return project_at(root), off

    def _subjects(
        self, request: api.OrdersRequest | api.AddOrderRequest, caller: Caller
    ) -> tuple[str, str]:
        """The project and the conversation."""
        if not re.fullmatch("([a-z0-9]{8,32})?", request.conversation):
            raise Invalid("A conversation's id is 8 to 32 lower-case letters and digits.")
        row = self.opening.rows.get(request.conversation)
        project = project_of(row) if row else self._project(request.place, caller)
        return project, request.conversation
