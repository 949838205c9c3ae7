"""The one way in which a conversation is written: its journal, row, questions and partial."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import bindparam, delete, insert, select, update

from farhand_proto import events_pb2 as pb
from farhand_proto.events_pb2 import Delta, Event, Question, QuestionClosed, Reply
from farhand_proto.wire import new_id, now
from farhand_server.agents.calls import interrupted
from farhand_server.agents.history import History
from farhand_server.conversations.journal import Journal, Journals
from farhand_server.conversations.questions import Questions
from farhand_server.conversations.rows import governing
from farhand_server.errors import Refusal
from farhand_server.permissions.gitfiles import branch
from farhand_server.providers.model import Sink
from farhand_server.store.passages import index
from farhand_server.store.schema import conversations, partials
from farhand_server.store.store import Change, Store, WriteFailed

_PARTIAL_SECONDS = 1
_ENDS_LIVE_TEXT = {"reply", "tool_result", "notice", "turn_ended"}
_STATE_AFTER = {pb.STOP_DONE: pb.STATE_IDLE, pb.STOP_FAILED: pb.STATE_FAILED}
_NO_SETBACK = (pb.STOP_DONE, pb.STOP_INTERRUPTED)
_CHANGING = ("title", "model", "reasoning", "state", "updated", "pinned", "archived", "lead")

_UPDATE_ROW = update(conversations).where(conversations.c.id == bindparam("conversation"))
_SAVE_PARTIAL = insert(partials).prefix_with("OR REPLACE")
_DROP_PARTIAL = delete(partials).where(partials.c.conversation == bindparam("conversation"))
_PARTIAL = select(partials.c.reply).where(partials.c.conversation == bindparam("conversation"))


@dataclass(frozen=True)
class Records:
    """What all conversations are written to."""

    store: Store
    journals: Journals
    questions: Questions


class JournalRecorder:
    """Memory runs ahead of the disk, so no decision waits for a write. `on_failure` is told when
    one fails: all that is in memory is void then, as it would be after a crash.
    """

    def __init__(
        self,
        records: Records,
        row: pb.Conversation,
        history: History,
        on_failure: Callable[[WriteFailed], None],
    ) -> None:
        self._records = records
        self._on_failure = on_failure
        self._key = {"conversation": row.id}
        self.row = row
        self.history = history
        self.journal: Journal = records.journals.of(row.id)
        self._void: Refusal | None = None
        self._settled = asyncio.Event()
        self._unsettled = 0
        self._settled.set()
        self._saving: asyncio.TimerHandle | None = None
        saved = records.store.row(_PARTIAL, self._key) if history.turn else None
        self._saved = saved and Reply.FromString(saved.reply)

    def record(self, event: Event) -> None:
        if self._void:
            return
        change = Change()
        self.append(change, event)
        self._records.store.commit_soon(change)

    async def durable(self) -> None:
        self._records.store.hurry()
        await self._settled.wait()
        if self._void:
            raise self._void

    def void(self, why: Refusal) -> None:
        """Record no more, and tell all who wait for an event that it is not coming."""
        self._void = why
        self._settled.set()
        self.journal.fail(why)

    def stream(self) -> Sink:
        live = self.journal.begin_live()

        def add(part: Delta.Part.ValueType, text: str) -> None:
            live.add(part, text)
            if part != Delta.PART_OUTPUT and self._saving is None and live is self.journal.live:
                loop = asyncio.get_running_loop()
                self._saving = loop.call_later(_PARTIAL_SECONDS, self._save_partial)

        return add

    def ask(self, question: Question) -> None:
        question.id, question.conversation, question.asked = new_id(10), self.row.id, now()
        question.task = self.row.task
        change = Change()
        self.append(change, Event(question_asked=question))
        self._records.questions.add(change, question)
        self.set_state(change, pb.STATE_WAITING)
        self._records.store.commit(change)

    def append(self, change: Change, event: Event) -> None:
        if event.WhichOneof("kind") in _ENDS_LIVE_TEXT:
            self._end_live_text(change)
        self.history.apply(
            self.journal.append(change, event, event.message_queued.message.fingerprint)
        )
        if not event.user_message.from_engine:
            index(change, self.row.id, event.number, event.user_message.text or event.reply.text)
        self._unsettled += 1
        self._settled.clear()
        change.when_stored.append(self._settle)
        change.when_failed.append(self._on_failure)

    def close_question(self, change: Change, closed: QuestionClosed) -> None:
        self.append(change, Event(question_closed=closed))
        self._records.questions.close(change, closed, self.row.id)

    def set_state(self, change: Change, state: pb.State.ValueType) -> None:
        self.row.state, self.row.updated = state, now()
        self.save_row(change)

    def save_row(self, change: Change) -> None:
        row = self.row
        change.add(_UPDATE_ROW, self._key | {name: getattr(row, name) for name in _CHANGING})
        if not row.task:
            self._records.journals.engine.append(change, Event(conversation_changed=row), row.id)

    def end_turn(self, change: Change, stop: pb.Stop.ValueType, error: str = "") -> None:
        """Close all that the turn has open, keeping what had been said so far, and end it."""
        turn = self.history.turn
        assert turn
        live = self.journal.live
        output = live.text(Delta.PART_OUTPUT) if live else ""
        if partial := self._partial() or self._saved:
            self.append(change, Event(reply=partial))
        if question := turn.open_question:
            self.close_question(change, QuestionClosed(id=question.id))
        for call in list(turn.open_calls):
            began = turn.running is not None
            self.append(change, Event(tool_result=interrupted(call, began=began, output=output)))
            output = ""
        ended = pb.TurnEnded(stop=stop, error=error, steps=turn.steps, usage=turn.usage)
        if turn.calling:  # The provider may charge for it, and will not say what.
            ended.usage.ClearField("cost_usd")
        ended.seconds = max(0, now() - turn.time) / 1000
        ended.branch = branch(Path(self.row.workspace))
        self.append(change, Event(turn_ended=ended))
        self.set_state(change, _STATE_AFTER.get(stop, pb.STATE_INTERRUPTED))
        if stop not in _NO_SETBACK and not (self.row.task or self.journal.watchers):
            self._tell_of_setback(change, error)

    def _tell_of_setback(self, change: Change, error: str) -> None:
        row = self.row
        project = "" if row.scratch else str(governing(row))
        setback = pb.Setback(title=row.title, text=error, project=project, conversation=row.id)
        self._records.journals.engine.append(change, Event(setback=setback), row.id)

    def _settle(self) -> None:
        self._unsettled -= 1
        if not self._unsettled:
            self._settled.set()

    def _partial(self) -> Reply | None:
        if (live := self.journal.live) is None:
            return None
        text, reasoning = live.text(Delta.PART_TEXT), live.text(Delta.PART_REASONING)
        if not (text or reasoning):
            return None
        return Reply(text=text, reasoning=reasoning, cut=True, saw=live.id)

    def _save_partial(self) -> None:
        self._saving = None
        if partial := self._partial():
            self._saved = partial
            change = Change()
            change.add(_SAVE_PARTIAL, self._key | {"reply": partial.SerializeToString()})
            self._records.store.commit(change)

    def _end_live_text(self, change: Change) -> None:
        self.journal.live = None
        if self._saving:
            self._saving.cancel()
            self._saving = None
        if self._saved:
            self._saved = None
            change.add(_DROP_PARTIAL, self._key)
