"""Starts each enabled automation's next run, once it is due and the one before has ended.

Nothing here is remembered but in a record: a cause stays due until the transaction that makes its
task, so a kill at any step either leaves it due or leaves it taken.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from farhand_proto.automations_pb2 import Automation, AutomationRecord
from farhand_proto.environment_pb2 import Environment
from farhand_proto.events_pb2 import Event
from farhand_proto.roles_pb2 import ROLE_CONTROL, ROLE_OWNER, ROLE_UNSPECIFIED
from farhand_proto.work_pb2 import Task
from farhand_server.automations.alarm import Alarm
from farhand_server.automations.backlogs import NeedsConsent
from farhand_server.automations.book import Overtaken
from farhand_server.automations.consent import Consent
from farhand_server.automations.quoting import Cause
from farhand_server.automations.schedule import spell
from farhand_server.automations.starting import Full, Starting
from farhand_server.automations.triggers import MINUTE, reckon, times_of
from farhand_server.caller import Caller
from farhand_server.errors import Forbidden, Refusal, Stopping
from farhand_server.store.store import Change
from farhand_server.tasks.sponsor import Sponsor

log = logging.getLogger(__name__)

_RETRY = 5 * MINUTE
# A clock that is set back further than this was wrong, and its time is not waited for.
_LONGEST_SETBACK = 7 * 24 * 60 * MINUTE


class Dispatch:
    def __init__(
        self,
        starting: Starting,
        consent: Consent,
        identify: Callable[[str], Caller],
        clock: Callable[[], int],
    ) -> None:
        self._starting, self._book = starting, starting.book
        self._consent = consent
        self._identify = identify
        self._clock = clock
        self.alarm = Alarm(clock, self.look)
        # What each was enabled with, which is never stored.
        self.environments: dict[str, Environment] = {}
        # Each has the edition that it began with.
        self._working: dict[str, tuple[asyncio.Task[None], int]] = {}
        self._again: set[str] = set()
        # When each last failed to start, and in which edition.
        self._failed: dict[str, tuple[int, int]] = {}
        self._closed = False

    def look(self, name: str) -> None:
        """Something may have changed for it."""
        record = self._book.find(name)
        if name in self._working:
            self._again.add(name)
            work, edition = self._working[name]
            if not record or record.edition != edition:
                work.cancel()
        elif not record or self._closed or (moment := self._moment(record)) is None:
            self.alarm.clear(name)
        elif moment > self._clock():
            self.alarm.set(name, moment)
        else:
            self.alarm.clear(name)
            work = asyncio.create_task(self._work(name))
            self._working[name] = work, record.edition
            work.add_done_callback(lambda _: self._ended(name))

    def heard(self, change: Change, event: Event) -> None:
        task = event.task_changed
        if task.automation and task.status != Task.STATUS_RUNNING:
            change.when_stored.append(lambda: self.look(task.automation))

    async def settled(self) -> None:
        while self._working:
            await asyncio.wait([work for work, _ in self._working.values()])

    async def close(self) -> None:
        self._closed = True
        self.alarm.close()
        for work, _ in self._working.values():
            work.cancel()
        await self.settled()

    def sponsor(self, record: AutomationRecord) -> Sponsor:
        """Raises Forbidden if the device that enabled it could not do so now."""
        caller = Caller(record.sponsor, ROLE_OWNER)
        if record.fingerprint:
            try:
                caller = self._identify(record.fingerprint)
            except Forbidden:
                caller = Caller(record.sponsor, ROLE_UNSPECIFIED)
            if caller.role < ROLE_CONTROL:
                raise Forbidden(
                    f"It is paused, as {caller.name}, which enabled it, may no longer start work. "
                    f'"farhand automation enable {record.automation.id}" goes on in your name.'
                )
        return Sponsor(caller, self.environments.get(record.automation.id) or Environment())

    def _ended(self, name: str) -> None:
        del self._working[name]
        if name in self._again:
            self._again.remove(name)
            self.look(name)

    def _moment(self, record: AutomationRecord) -> int | None:
        """When there is next something to do for it, as far as the clock decides."""
        row, now = record.automation, self._clock()
        if row.state != Automation.STATE_ENABLED or record.question or not (row.due or row.queued):
            return None
        failed, edition = self._failed.get(row.id, (0, -1))
        retry = failed + _RETRY if edition == record.edition and failed <= now else 0
        return max(retry, 0 if self._is_ahead(record) else row.due)

    def _is_ahead(self, record: AutomationRecord) -> bool:
        """Whether its due time was worked out by a clock that has since been set back too far."""
        trigger, ahead = record.automation.trigger, record.reckoned - self._clock()
        return ahead > _LONGEST_SETBACK if trigger.cron else bool(trigger.minutes) and ahead > 0

    async def _work(self, name: str) -> None:
        before = self._book.find(name)
        if not before or (moment := self._moment(before)) is None or moment > self._clock():
            self._again.add(name)
            return
        try:
            await self._take_next(before)
        except (Overtaken, Stopping):
            return
        except Exception as error:
            with contextlib.suppress(Refusal):
                await self._could_not(before, error)

    async def _take_next(self, before: AutomationRecord) -> None:
        row = before.automation
        if self._is_ahead(before):
            await self._pass(before, lambda record: reckon(record, self._clock()))
            return
        self._starting.check_room(row.id)
        sponsor = self.sponsor(before)
        if row.trigger.webhook:
            await self._take_event(before, sponsor)
        elif row.trigger.HasField("backlog"):
            await self._take_item(before, sponsor)
        else:
            await self._take_time(before, sponsor)

    async def _take_time(self, before: AutomationRecord, sponsor: Sponsor) -> None:
        row, trigger = before.automation, before.automation.trigger
        due = times_of(trigger).latest(row.due, self._clock()) if trigger.cron else row.due
        missed = f", and those missed since {spell(row.due, trigger.zone)}" * (due != row.due)
        cause = Cause(f"time {due}", spell(due, trigger.zone) + missed)

        def advance(record: AutomationRecord) -> None:
            reckon(record, max(due, self._clock()))
            if not trigger.cron or not record.automation.due:
                record.automation.state, record.automation.due = Automation.STATE_FINISHED, 0

        if self._book.history.has_taken(row.id, cause):
            await self._pass(before, advance)
        else:
            await self._start(before, cause, sponsor, advance)

    async def _take_item(self, before: AutomationRecord, sponsor: Sponsor) -> None:
        trigger, consent = before.automation.trigger, self._consent.take(before)
        cause, left = await self._starting.next_item(before, sponsor, consent=consent)

        def advance(record: AutomationRecord) -> None:
            reckon(record, max(record.automation.due * bool(trigger.cron), self._clock()))
            record.automation.left, record.automation.problem = left, ""
            if not cause:
                record.automation.due += trigger.minutes * MINUTE

        await (
            self._start(before, cause, sponsor, advance) if cause else self._pass(before, advance)
        )

    async def _take_event(self, before: AutomationRecord, sponsor: Sponsor) -> None:
        if not (queued := self._book.history.first_queued(before.automation.id)):
            return  # It is still on its way to the disk.
        number, cause = queued

        def take(change: Change, record: AutomationRecord, task: Task) -> asyncio.Future[None]:
            self._book.history.dequeue(change, record, number, task.key)
            return self._commit(change, record)

        await self._starting.start(before, cause, sponsor, take)

    async def _start(
        self,
        before: AutomationRecord,
        cause: Cause,
        sponsor: Sponsor,
        advance: Callable[[AutomationRecord], object],
    ) -> None:
        def take(change: Change, record: AutomationRecord, task: Task) -> asyncio.Future[None]:
            self._book.history.started(change, record, cause, task.key)
            advance(record)
            return self._commit(change, record)

        await self._starting.start(before, cause, sponsor, take)

    async def _pass(
        self, before: AutomationRecord, advance: Callable[[AutomationRecord], object]
    ) -> None:
        advance(record := self._book.unchanged(before))
        await self._commit(Change(), record)

    async def _could_not(self, before: AutomationRecord, error: Exception) -> None:
        """Its cause stays due, so nothing is lost while the trouble lasts."""
        name, problem = before.automation.id, str(error)
        if not isinstance(error, Refusal | NeedsConsent):
            log.error("The automation %s could not start a run", name, exc_info=error)
            problem = f"The engine failed ({type(error).__name__}). Its log has more."
        if not isinstance(error, Full):
            self._failed[name] = self._clock(), before.edition
            self._again.add(name)
        change, record = Change(), self._book.unchanged(before)
        if isinstance(error, NeedsConsent):
            self._consent.ask(change, record, error.ask)
        elif isinstance(error, Forbidden):
            self._book.halt(change, record)
            self._book.complain(change, record, problem)
        elif not self._book.complain(change, record, problem):
            return
        await self._commit(change, record)

    def _commit(self, change: Change, record: AutomationRecord) -> asyncio.Future[None]:
        self._book.save(change, record)
        return self._book.store.commit(change)
