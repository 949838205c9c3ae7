"""What a person does to a task's work: start, steer, pause, stop and remark on it."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from farhand_proto import tasks_pb2 as api
from farhand_proto.task_records_pb2 import Guidance
from farhand_proto.work_pb2 import Effort, FeedEntry, Task
from farhand_server.agents.prompt import prompt
from farhand_server.caller import Caller
from farhand_server.conversations.opening import Opening
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.schema import tasks
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import check_amount, seat_named
from farhand_server.tasks.intake import LONGEST_WORDS, usual_allowance
from farhand_server.tasks.opened import ENDED, NOT_BEGUN, OpenTask, state_word
from farhand_server.tasks.run import Halt
from farhand_server.tasks.runs import Runs, check_ready
from farhand_server.tasks.seating import Seating
from farhand_server.tasks.shelf import Shelf
from farhand_server.tasks.sponsor import Sponsor

_MOST_GUIDANCE = 256_000
_MOST_COMMENTS = 500
_PARTS = {"assignments": "{} assignments", "minutes": "{:g} minutes", "usd": "${:,.2f}"}


@dataclass(frozen=True)
class Directing:
    shelf: Shelf
    runs: Runs
    seating: Seating
    opening: Opening

    async def start(self, request: api.StartTaskRequest, command: Command) -> Task:
        sponsor = Sponsor(command.caller, request.environment)
        check_amount(request.more)
        opened = self.shelf.open(request.key)
        if opened.task.status == Task.STATUS_RUNNING and opened.key not in self.runs.live:
            await self.runs.take_up(opened)  # A write has failed under it.
        self._check_startable(opened)
        await self.seating.check_models(opened.detail, sponsor)
        self._check_startable(opened := self.shelf.open(request.key))
        command.caller.check()
        task, change, name = opened.task, Change(), command.caller.name
        if task.state == Task.STATE_IN_PROGRESS:
            opened.changed(change, f"Resumed by {name}.", name)
        self.give(change, opened, request.more, name)
        self.runs.start(change, opened, sponsor)
        return await command.commit(change, task)

    def give(self, change: Change, opened: OpenTask, more: Effort, device: str) -> None:
        """Each part that has run out, and is given nothing, gets the usual amount once more."""
        allowance, used = opened.task.allowance, opened.task.used
        usual, given = usual_allowance(self.opening, Path(opened.task.project)), []
        is_open = any(each.begun and not each.ended for each in opened.assignments())
        for part, words in _PARTS.items():
            has, spent = getattr(allowance, part), getattr(used, part)
            is_out = spent >= has and not (part == "assignments" and is_open)
            if amount := getattr(more, part) or getattr(usual, part) * is_out:
                setattr(allowance, part, max(has, spent) + amount)
                given.append(words.format(amount))
        if allowance.steps and (more.steps or used.steps >= allowance.steps):
            allowance.steps = more.steps and max(allowance.steps, used.steps) + more.steps
            given.append(f"{more.steps or 'any number of'} steps")
        if given:
            opened.changed(change, f"Given more: {', '.join(given)}.", device)

    async def steer(self, request: api.TaskWordsRequest, command: Command) -> Task:
        opened, text = self.shelf.open(request.key), words_of(request)
        task, caller = opened.task, command.caller
        if task.state == Task.STATE_IN_REVIEW:
            raise Refusal(
                f'{task.key} is in review. Use "farhand task request-changes {task.key}".'
            )
        _check_open(opened)
        seat = request.seat and seat_named(opened.approach, request.seat.strip().lower()).name
        if sum(len(each.text) for each in opened.record.guidance) + len(text) > _MOST_GUIDANCE:
            raise Refusal(
                f"{task.key} has had {_MOST_GUIDANCE:,} characters of guidance, the most."
            )
        caller.check()
        entry = FeedEntry(kind=FeedEntry.KIND_GUIDANCE, text=text, device=caller.name, seat=seat)
        number = opened.note(change := Change(), entry)
        self.guide(
            change,
            opened,
            Guidance(entry=number, text=prompt("task_guidance", text=text), seat=seat),
            caller,
        )
        return await command.commit(change, task)

    def guide(self, change: Change, opened: OpenTask, guidance: Guidance, caller: Caller) -> None:
        guidance.fingerprint = caller.fingerprint
        opened.record.guidance.append(guidance)
        opened.direct(caller.fingerprint)
        if run := self.runs.live.get(opened.key):
            run.pass_on(change)
        opened.save(change)

    async def pause(self, request: api.TaskCommand, command: Command) -> Task:
        opened, name, change = self.shelf.open(request.key), command.caller.name, Change()
        task = opened.task
        if task.state == Task.STATE_UP_NEXT:
            opened.move(Task.STATE_BACKLOG)
            opened.changed(change, f"Held back by {name}.", name)
            opened.save(change)
        elif task.state != Task.STATE_IN_PROGRESS:
            raise Refusal(f"{task.key} is {state_word(task.state)}, so there is nothing to pause.")
        elif task.key in self.runs.live:
            self._check_not_applying(task.key)
            self.runs.halt(change, opened, Halt(Task.STATUS_PAUSED, f"Paused by {name}."), name)
        await command.commit(change, task)
        await self._quiet(opened)
        return task

    async def stop(self, request: api.TaskCommand, command: Command) -> Task:
        opened = self.shelf.open(request.key)
        if opened.task.state != Task.STATE_CANCELLED:
            _check_open(opened)
        self.cancel(change := Change(), opened, command.caller.name)
        await command.commit(change, opened.task)
        await self._quiet(opened)
        return opened.task

    def cancel(self, change: Change, opened: OpenTask, device: str) -> None:
        task, text = opened.task, f"Stopped by {device}."
        if opened.record.HasField("landing"):
            raise Refusal(f"{task.key} is being committed. Approve it again to finish that.")
        self._check_not_applying(task.key)
        if task.state == Task.STATE_CANCELLED:
            return
        has_begun = task.state not in NOT_BEGUN
        self.runs.let_go(change, opened, text)
        opened.close_question(change)
        opened.detail.ClearField("approval")
        opened.detail.apply = False
        if task.state == Task.STATE_IN_REVIEW:
            del opened.record.round[:]
        opened.changed(change, text, device)
        opened.move(Task.STATE_CANCELLED)
        opened.stand(Task.STATUS_UNSPECIFIED, text + " Its work is kept." * has_begun)
        task.outcome = Task.OUTCOME_PARTIAL if has_begun else task.outcome
        opened.announce(change, task.activity)

    async def comment(self, request: api.TaskWordsRequest, command: Command) -> Task:
        opened = self.shelf.open(request.key)
        kind = FeedEntry.KIND_TEST_NOTE if request.test_note else FeedEntry.KIND_COMMENT
        entry = FeedEntry(kind=kind, text=words_of(request), device=command.caller.name)
        if request.result:
            entry.result = self.shelf.result(opened, request.result).number
        opened.note(change := Change(), entry)
        return await command.commit(change, opened.task)

    def shut_out(self, change: Change, fingerprints: set[str]) -> list[str]:
        """Nothing that revoked devices have asked for goes ahead. Returns what was stopped."""
        cause = Halt(Task.STATUS_PAUSED, "A device that directed it was revoked. Look, and resume.")
        stored = self.shelf.keys(tasks.c.state != Task.STATE_DONE, tasks.c.directed)
        stopped = []
        for key in [*stored, *self.runs.live]:
            opened = self.shelf.open(key)
            record, task = opened.record, opened.task
            if fingerprints.isdisjoint(record.fingerprints) or record.HasField("landing"):
                continue
            record.fingerprints[:] = [
                each for each in record.fingerprints if each not in fingerprints
            ]
            for index in reversed(range(len(record.guidance))):
                if record.guidance[index].fingerprint in fingerprints:
                    del record.guidance[index]
            if opened.detail.approval.fingerprint in fingerprints:
                opened.detail.ClearField("approval")
            if key in self.runs.live or task.state == Task.STATE_UP_NEXT:
                stopped.append(key)
            opened.detail.apply = False
            if key in self.runs.live:
                self.runs.halt(change, opened, cause)
            elif task.state == Task.STATE_UP_NEXT:
                opened.move(Task.STATE_BACKLOG)
                opened.changed(change, "Held back, as a device that directed it was revoked.")
            opened.save(change)
        return stopped

    def _check_not_applying(self, key: str) -> None:
        if (run := self.runs.live.get(key)) and run.is_applying:
            raise Refusal(f"It is too late: the result of {key} is going into the working tree.")

    def _check_startable(self, opened: OpenTask) -> None:
        task = opened.task
        if task.state in (Task.STATE_IN_REVIEW, Task.STATE_DONE):
            raise Refusal(f"{task.key} is {state_word(task.state)}, so there is nothing to start.")
        if task.question:
            raise Refusal(f'{task.key} waits for an answer. See "farhand inbox".')
        if task.key in self.runs.live:
            raise Refusal(f"{task.key} is running already.")
        check_ready(task.key, task.blocked_by)
        self.runs.check_open()
        for guard in self.runs.guards:
            guard(task)

    async def _quiet(self, opened: OpenTask) -> None:
        """Until its commands are gone and its work is saved, unless it is set going again."""
        if opened.key not in self.runs.live:
            await asyncio.wait([self.runs.then(opened.key, lambda: asyncio.sleep(0))])


def words_of(request: api.TaskWordsRequest) -> str:
    size = len(request.text) + sum(len(each.text) + len(each.path) for each in request.comments)
    if size > LONGEST_WORDS or len(request.comments) > _MOST_COMMENTS:
        raise Invalid(f"That may have {LONGEST_WORDS:,} characters and {_MOST_COMMENTS} comments.")
    if not (request.text.strip() or any(each.text.strip() for each in request.comments)):
        raise Invalid("There are no words in that.")
    return request.text.strip()


def _check_open(opened: OpenTask) -> None:
    if opened.task.state in ENDED:
        raise Refusal(f"{opened.key} is {state_word(opened.task.state)}.")
