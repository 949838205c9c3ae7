"""The automations, in memory and in the store. Every change to one goes through `save`."""

from collections.abc import Callable, Iterable

from sqlalchemy import delete, insert, select

from farhand_proto.automations_pb2 import Automation, AutomationRecord
from farhand_proto.events_pb2 import Event, QuestionClosed, Setback
from farhand_server.automations.history import History
from farhand_server.conversations.journal import Journals
from farhand_server.conversations.questions import Questions
from farhand_server.errors import NotFound, Refusal
from farhand_server.store.schema import automations
from farhand_server.store.store import Change, Store

_SAVE = insert(automations).prefix_with("OR REPLACE")
_LONGEST_PROBLEM = 1000


class Overtaken(Refusal):
    """Something else has happened to the automation, and will be acted on in its own turn."""


class Book:
    def __init__(self, store: Store, journals: Journals, questions: Questions) -> None:
        self.store = store
        self.history = History(store)
        # Each is told an automation's id, once a change to it is stored.
        self.listeners: list[Callable[[str], object]] = []
        self._journals = journals
        self._questions = questions
        self._records = {
            row.id: AutomationRecord.FromString(row.record)
            for row in store.rows(select(automations))
        }

    @property
    def all(self) -> Iterable[AutomationRecord]:
        """To read, and not to change."""
        return self._records.values()

    def find(self, name: str) -> AutomationRecord | None:
        """To read, and not to change."""
        return self._records.get(name)

    def get(self, typed: str) -> AutomationRecord:
        """A copy, to change and save with no `await` in between."""
        if not (found := self.find(typed.strip().lower())):
            raise NotFound(f'There is no automation "{typed[:40]}". See "farhand automation list".')
        (record := AutomationRecord()).CopyFrom(found)
        return record

    def unchanged(self, before: AutomationRecord) -> AutomationRecord:
        """The record as it is now, if nobody has decided anything about it since."""
        found = self.find(before.automation.id)
        if not found or found.edition != before.edition:
            raise Overtaken("The automation was changed meanwhile. Try again.")
        return self.get(before.automation.id)

    def save(self, change: Change, record: AutomationRecord) -> None:
        name = record.automation.id
        self._records[name] = record
        change.add(_SAVE, {"id": name, "record": record.SerializeToString()})
        self._changed(change, name)

    def remove(self, change: Change, record: AutomationRecord) -> None:
        name = record.automation.id
        self.halt(change, record)
        del self._records[name]
        change.add(delete(automations).where(automations.c.id == name))
        self.history.forget(change, name)
        self._changed(change, name)

    def halt(self, change: Change, record: AutomationRecord, *, unreviewed: bool = False) -> None:
        """It starts nothing more, and whatever waits to start is dropped. Save it afterwards."""
        row = record.automation
        if unreviewed:
            row.state = Automation.STATE_UNREVIEWED
        elif row.state == Automation.STATE_ENABLED:
            row.state = Automation.STATE_PAUSED
        if row.queued:
            self.history.drop_queued(change, row.id)
        if record.question:
            self._questions.close(change, QuestionClosed(id=record.question), "")
        row.due, row.queued, record.question = 0, 0, ""
        record.edition += 1

    def complain(self, change: Change, record: AutomationRecord, problem: str) -> bool:
        """Note why it cannot run, and tell people. False if they know. Save it afterwards."""
        row, problem = record.automation, problem[:_LONGEST_PROBLEM]
        if row.problem == problem:
            return False
        row.problem = problem
        self.history.refused(change, record, problem)
        setback = Setback(automation=row.id, title=row.name, project=row.project, text=problem)
        self._journals.engine.append(change, Event(setback=setback))
        return True

    def _changed(self, change: Change, name: str) -> None:
        self._journals.announce(change, "automations")
        change.when_stored.append(lambda: [tell(name) for tell in self.listeners])
        change.when_failed.append(lambda _: self._read_again(name))

    def _read_again(self, name: str) -> None:
        self._records.pop(name, None)
        if row := self.store.row(select(automations).where(automations.c.id == name)):
            self._records[name] = AutomationRecord.FromString(row.record)


def vouch(record: AutomationRecord, fingerprint: str) -> None:
    """A decision about it rests on this caller, and so falls if that device is revoked."""
    if fingerprint and fingerprint not in record.trusted:
        record.trusted.append(fingerprint)
