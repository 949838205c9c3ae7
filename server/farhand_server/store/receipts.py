"""Runs each command once: its reply is stored with its effect, and a retry gets that reply."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from google.protobuf.message import Message
from sqlalchemy import bindparam, insert, select, update

from farhand_proto.wire import now
from farhand_server.caller import Caller
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.schema import receipts
from farhand_server.store.store import Change, Store

R = TypeVar("R", bound=Message)

log = logging.getLogger(__name__)

_LONGEST_ID = 64
_FIND = select(receipts).where(receipts.c.command_id == bindparam("id"))
_KEEP = insert(receipts)


@dataclass(frozen=True)
class Command:
    """A command that has not been done before."""

    id: str
    caller: Caller
    _store: Store

    async def commit(self, change: Change, reply: R, about: str | None = None) -> R:
        """`about` is the conversation or note with which the reply's content is to be deleted."""
        keep_receipt(change, self.id, reply, about)
        await self._store.commit(change)
        return reply


def keep_receipt(change: Change, command_id: str, reply: Message, about: str | None) -> None:
    receipt = {"kind": reply.DESCRIPTOR.full_name, "reply": reply.SerializeToString()}
    change.add(_KEEP, receipt | {"command_id": command_id, "created": now(), "about": about})


def blank_replies(change: Change, about: str) -> None:
    """The receipts stay, so that a retry from some outbox cannot bring anything back."""
    change.add(update(receipts).where(receipts.c.about == about).values(reply=b""))


class Receipts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._under_way: dict[str, asyncio.Task[Any]] = {}

    async def once(
        self,
        command_id: str,
        caller: Caller,
        reply_type: type[R],
        work: Callable[[Command], Coroutine[Any, Any, R]],
    ) -> R:
        if not 0 < len(command_id) <= _LONGEST_ID:
            raise Invalid(f"A command needs a command_id of 1 to {_LONGEST_ID} characters.")
        while earlier := self._under_way.get(command_id):
            await asyncio.wait([earlier])
        if receipt := self._store.row(_FIND, {"id": command_id}):
            if receipt.kind != reply_type.DESCRIPTOR.full_name:
                raise Invalid("That command_id was used for another kind of command.")
            return reply_type.FromString(receipt.reply)
        # A task of its own, so that a cut link cannot leave it half done.
        task = asyncio.create_task(work(Command(command_id, caller, self._store)))
        self._under_way[command_id] = task
        task.add_done_callback(lambda _: self._under_way.pop(command_id))
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            task.add_done_callback(_end_unheard)
            raise


def _end_unheard(task: asyncio.Task[Any]) -> None:
    """Its caller has left. A refusal is no fault, and a retry will get it again."""
    if not task.cancelled() and (error := task.exception()) and not isinstance(error, Refusal):
        log.error("A command failed", exc_info=error)
