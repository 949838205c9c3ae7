"""Reviewing, testing, enabling, pausing and removing an automation."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from farhand_proto.automations_pb2 import Automation, AutomationCommand, AutomationRecord
from farhand_proto.work_pb2 import Task
from farhand_server.automations.book import Book, vouch
from farhand_server.automations.deliveries import MOST_BYTES, TOO_LARGE
from farhand_server.automations.dispatch import Dispatch
from farhand_server.automations.making import renew_secret
from farhand_server.automations.quoting import Cause, of_event
from farhand_server.automations.starting import Starting
from farhand_server.automations.triggers import reckon
from farhand_server.automations.webhooks import Webhooks
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.sponsor import Sponsor

_SHORTEST_HASH = 8
_TEST_PAYLOAD = b'{"test": true}'


@dataclass(frozen=True)
class Switching:
    book: Book
    starting: Starting
    dispatch: Dispatch
    webhooks: Webhooks
    clock: Callable[[], int]

    async def review(self, request: AutomationCommand, command: Command) -> Automation:
        if not request.hash:
            raise Invalid("A review names the hash of what was read.")
        record = self._as_seen(request)
        row = record.automation
        if row.state == Automation.STATE_UNREVIEWED:
            row.state, row.problem = Automation.STATE_PAUSED, ""
        vouch(record, command.caller.fingerprint)
        return await self._commit(Change(), record, command)

    async def test(self, request: AutomationCommand, command: Command) -> Task:
        before, sponsor = self._reviewed(request), Sponsor(command.caller, request.environment)
        row, cause, left = before.automation, Cause(None, ""), 0
        if request.payload and not row.trigger.webhook:
            raise Invalid(f"{row.id} has no webhook, and so takes no payload.")
        self.starting.check_room(row.id)
        if row.trigger.webhook:
            cause = await asyncio.to_thread(of_event, "", "", _payload(request))
        elif row.trigger.HasField("backlog"):
            # To ask for a test is to allow the command this once.
            item, left = await self.starting.next_item(before, sponsor, consent=True)
            if not item:
                raise Refusal(
                    "Its backlog has no item that is not taken, so there is no run to do."
                )
            cause = item
        text = ": ".join(filter(None, [f"a test by {command.caller.name}", cause.text]))

        def take(change: Change, record: AutomationRecord, task: Task) -> Awaitable[Task]:
            record.automation.left = left
            self.book.history.started(change, record, Cause(cause.id, text), task.key)
            self.book.save(change, record)
            return command.commit(change, task)

        return await self.starting.start(before, cause, sponsor, take)

    async def enable(self, request: AutomationCommand, command: Command) -> Automation:
        before, caller = self._reviewed(request), command.caller
        row = before.automation
        edit = f'"farhand automation edit {row.id} --help"'
        if not row.trigger.ByteSize():
            raise Refusal(f"{row.id} has no trigger yet. {edit} tells how to give it one.")
        once = Cause(f"time {row.trigger.once_at}", "")
        if row.trigger.once_at and self.book.history.has_taken(row.id, once):
            raise Refusal(f"{row.id} has had its one run. {edit} tells how to set another time.")
        await self.starting.draft(before, Cause(None, ""), Sponsor(caller, request.environment))
        if row.trigger.webhook:
            await self.webhooks.check(row.trigger.listen)
        record = self.book.unchanged(before)
        row = record.automation
        if row.state != Automation.STATE_ENABLED or row.trigger.minutes:
            reckon(record, self.clock())
        row.state, row.problem = Automation.STATE_ENABLED, row.problem * bool(record.question)
        record.sponsor, record.fingerprint = caller.name, caller.fingerprint
        record.edition += 1
        vouch(record, caller.fingerprint)
        self.dispatch.environments[row.id] = request.environment
        return await self._commit(Change(), record, command)

    async def pause(self, request: AutomationCommand, command: Command) -> Automation:
        change, record = Change(), self.book.get(request.id)
        if record.automation.state == Automation.STATE_ENABLED:
            record.automation.problem = ""
        self.book.halt(change, record)
        self.dispatch.environments.pop(record.automation.id, None)
        return await self._commit(change, record, command)

    async def remove(self, request: AutomationCommand, command: Command) -> Automation:
        change, record = Change(), self.book.get(request.id)
        self.book.remove(change, record)
        self.dispatch.environments.pop(record.automation.id, None)
        await command.commit(change, record.automation)
        await self.webhooks.settled()
        return record.automation

    async def send(self, request: AutomationCommand, command: Command) -> Automation:
        record = self.book.get(request.id)
        row = record.automation
        if not row.trigger.webhook:
            raise Refusal(f"{row.id} has no webhook.")
        if row.state != Automation.STATE_ENABLED:
            raise Refusal(
                f"{row.id} listens only while it is enabled. Enable it, or try a payload out with "
                f'"farhand automation test {row.id} --payload TEXT".'
            )
        if not await self.webhooks.listens(row.trigger.listen):
            raise Refusal(row.problem or f"{row.id} is not listening.")
        from farhand_server.automations.listener import post

        # A command's id may hold what a header cannot.
        delivery = f"test-{hashlib.sha256(command.id.encode()).hexdigest()[:16]}"
        await post(row.url, record.secret, delivery, _payload(request))
        return await command.commit(Change(), row)

    def shut_out(self, change: Change, fingerprints: set[str]) -> None:
        """Whatever revoked devices had a hand in stops, and the secrets that they knew are void."""
        for each in [each for each in self.book.all if fingerprints.intersection(each.trusted)]:
            record = self.book.get(name := each.automation.id)
            record.trusted[:] = [known for known in each.trusted if known not in fingerprints]
            self.book.halt(change, record, unreviewed=True)
            renew_secret(record)
            problem = (
                "It is paused, as a device that had a hand in it was revoked."
                f"{' Its webhook has a new secret.' * bool(record.secret)} "
                f'Run "farhand automation review {name}".'
            )
            self.book.complain(change, record, problem)
            self.book.save(change, record)

    def _as_seen(self, request: AutomationCommand) -> AutomationRecord:
        record, seen = self.book.get(request.id), request.hash.strip().lower()
        if request.hash and len(seen) < _SHORTEST_HASH:
            raise Invalid(f"Give at least {_SHORTEST_HASH} characters of the hash.")
        if not record.automation.hash.startswith(seen):
            raise Refusal(
                f"{record.automation.id} is no longer what that hash names. Read it again."
            )
        return record

    def _reviewed(self, request: AutomationCommand) -> AutomationRecord:
        row = (record := self._as_seen(request)).automation
        if row.state == Automation.STATE_UNREVIEWED:
            raise Refusal(
                f'{row.id} needs a new review first: "farhand automation review {row.id}".'
            )
        return record

    async def _commit(
        self, change: Change, record: AutomationRecord, command: Command
    ) -> Automation:
        command.caller.check()
        self.book.save(change, record)
        await command.commit(change, record.automation)
        await self.webhooks.settled()
        return record.automation


def _payload(request: AutomationCommand) -> bytes:
    if len(request.payload) > MOST_BYTES:
        raise Invalid(TOO_LARGE)
    return request.payload or _TEST_PAYLOAD
