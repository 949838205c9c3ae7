"""The tasks that are at work: starting each once, halting them, and what a restart does to them."""

import asyncio
import functools
import logging
from collections.abc import Awaitable, Callable, Sequence

from farhand_proto.roles_pb2 import ROLE_CONTROL
from farhand_proto.tasks_pb2 import ListTasksRequest
from farhand_proto.work_pb2 import FeedEntry, Task
from farhand_server.caller import Caller
from farhand_server.errors import Refusal, Stopping, disk_trouble
from farhand_server.store.schema import tasks
from farhand_server.store.store import Change
from farhand_server.tasks.course import Course, Ending
from farhand_server.tasks.opened import NOT_BEGUN, OpenTask
from farhand_server.tasks.results import ask_for_approval
from farhand_server.tasks.run import Ask, Halt, Run, cut_short, ran_out, stop_clock
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.threads import wait_out
from farhand_server.tools.desk import Crew

log = logging.getLogger(__name__)

_STOPPED = "The engine stopped while it ran."
_AT_WORK = (Task.STATUS_RUNNING, Task.STATUS_ASKING)
# No more than this many are ever between their end and the removal of their worktrees.
_DONE_AT_ONCE = 200
_BEGUN = (Task.STATE_IN_PROGRESS, Task.STATE_IN_REVIEW)


class Runs:
    def __init__(self, course: Course, crews: dict[str, Crew]) -> None:
        self._course = course
        self._shelf, self._seating, self._roster = (
            course.shelf,
            course.seating,
            course.seating.roster,
        )
        self._crews = crews
        self.live: dict[str, Run] = {}
        # For each task, the last of what works on its worktrees. Each waits for the one before.
        self._last: dict[str, asyncio.Task[None]] = {}
        # Each may refuse that a person sets a task going again.
        self.guards: list[Callable[[Task], None]] = []
        self.check_open = self._roster.check_open

    @property
    def busy(self) -> bool:
        """Whether a restart would cut something short."""
        waiting = sum(_only_asks(run.opened.task) for run in self.live.values())
        return len(self._last) > waiting

    def start(self, change: Change, opened: OpenTask, sponsor: Sponsor) -> None:
        """Begin or resume. The run goes ahead once the change is stored."""
        task = opened.task
        self.check_open()
        assert task.key not in self.live
        check_ready(task.key, task.blocked_by)
        if not opened.detail.HasField("approval"):
            task.ClearField("outcome")
            if task.state != Task.STATE_IN_PROGRESS:
                word = "Started" if task.state in NOT_BEGUN else "Started again"
                opened.changed(change, f"{word} by {sponsor.caller.name}.", sponsor.caller.name)
                opened.move(Task.STATE_IN_PROGRESS)
        opened.direct(sponsor.caller.fingerprint)
        opened.record.sponsor = sponsor.caller.name
        opened.record.sponsor_fingerprint = sponsor.caller.fingerprint
        self._launch(opened, sponsor).refresh()
        opened.save(change)

    def halt(self, change: Change, opened: OpenTask, halt: Halt, device: str = "") -> None:
        """Whether or not it is at work."""
        self.let_go(change, opened, str(halt))
        opened.close_question(change)
        is_by_a_person = halt.status == Task.STATUS_PAUSED
        kind = FeedEntry.KIND_CHANGE if device else FeedEntry.KIND_HALTED
        opened.note(change, FeedEntry(kind=kind, text=str(halt), device=device))
        if opened.task.state == Task.STATE_IN_REVIEW:
            ask_for_approval(change, opened, str(halt))
            return
        opened.stand(halt.status, str(halt))
        if halt.status == Task.STATUS_EXHAUSTED:
            opened.task.outcome = Task.OUTCOME_PARTIAL
        if is_by_a_person:
            opened.save(change)
        else:
            opened.announce(change, str(halt))

    def let_go(self, change: Change, opened: OpenTask, cause: str) -> None:
        if run := self.live.pop(opened.key, None):
            run.let_go(change, cause)
            opened.task.question = ""
            self.then(opened.key, lambda: self._put_away(run))

    def then(self, key: str, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """Do something with a task's worktrees, once all that was before it is over."""

        async def in_turn(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await wait_out(earlier)
            await work()

        def over(done: asyncio.Task[None]) -> None:
            if self._last.get(key) is done:
                del self._last[key]
            if not self._roster.busy:
                self._roster.when_idle()

        last = self._last[key] = asyncio.create_task(in_turn(self._last.get(key)))
        last.add_done_callback(over)
        return last

    async def settled(self, key: str) -> None:
        while last := self._last.get(key):
            await asyncio.wait([last])

    async def recover(self) -> None:
        """After a crash or a failed write. What only waited for an answer goes on waiting."""
        for key in self._shelf.keys(tasks.c.state.in_(_BEGUN), tasks.c.status.in_(_AT_WORK)):
            try:
                if not (opened := self._shelf.open(key)).record.HasField("question"):
                    await self.take_up(opened)
            except Refusal as refusal:
                log.error("%s cannot be taken up. %s", key, refusal)
        newest = ListTasksRequest(states=[Task.STATE_DONE], limit=_DONE_AT_ONCE)
        for task in (await self._shelf.page(newest)).tasks:
            if task.worktree:
                opened = self._shelf.open(task.key)
                self.then(task.key, functools.partial(self._keep, opened, _sponsor_of(opened)))

    async def take_up(self, opened: OpenTask) -> None:
        """A task whose record says that it is at work, though nothing runs it."""
        task, find = opened.task, self._seating.find
        seated = [(await find(a.conversation), a) for a in opened.assignments() if a.conversation]
        checker = await find(opened.detail.checker)
        if task.key in self.live or task.status not in _AT_WORK:
            return
        failure, change = opened.store.failure, Change()
        cause = f"A write failed while it ran. {failure}" if failure else _STOPPED
        goes_on = _only_asks(task) or opened.record.HasField("landing")
        stop_clock(task, task.updated)
        if checker:
            cut_short(change, opened, checker, None, cause)
        run = self._launch(opened, _sponsor_of(opened)) if goes_on else None
        for turns, assignment in seated:
            if turns and run:
                run.seat(turns, assignment)
            elif turns:
                cut_short(change, opened, turns, assignment, cause)
            else:
                assignment.conversation = ""
        if run:
            run.refresh()
        else:
            task.question = ""
            self.halt(change, opened, _interrupted(task, cause))
        await opened.commit(change)

    async def close(self) -> None:
        """As the engine stops. A commit that is landing is finished first."""
        change = Change()
        for run in [
            each for each in self.live.values() if not each.opened.record.HasField("landing")
        ]:
            if _only_asks(run.opened.task):
                self.live.pop(run.opened.key).let_go(change, None)
            else:
                self.halt(change, run.opened, _interrupted(run.opened.task))
        await asyncio.wait([self._shelf.store.commit(change)])
        await asyncio.gather(*map(self.settled, [*self._last]))

    def _launch(self, opened: OpenTask, sponsor: Sponsor) -> Run:
        def late() -> None:
            minutes = f"{opened.task.allowance.minutes:g} minute" + "s" * (
                opened.task.allowance.minutes != 1
            )
            self.halt(change := Change(), opened, ran_out(opened.task, minutes))
            opened.store.commit(change)

        run = self.live[opened.key] = Run(opened, sponsor, self._crews, late)
        opened.when_void = lambda: self._drop(run)
        run.worker = self.then(opened.key, lambda: self._work(run))
        return run

    def _drop(self, run: Run) -> None:
        """Memory holds what the disk refused. It is taken up again once the disk takes writes."""
        if self.live.get(run.opened.key) is run:
            self.let_go(change := Change(), run.opened, "The task could not be written.")
            run.opened.store.commit(change)

    async def _work(self, run: Run) -> None:
        opened, end = run.opened, await self._ending(run)
        if self.live.get(opened.key) is not run:
            return
        if opened.broken:
            self._drop(run)
            return
        change = Change()
        self.let_go(change, opened, "The task has halted.")
        end(change)
        opened.save(change)
        opened.store.commit(change)

    async def _ending(self, run: Run) -> Ending:
        opened = run.opened
        try:
            await opened.store.commit(Change())
            if opened.broken:
                raise Refusal("The task could not be written.")
            return await self._course.follow(run)
        except Ask as raised:
            return functools.partial(_wait_for, opened=opened, ask=raised)
        except Halt as raised:
            halt = raised
        except Stopping:
            halt = _interrupted(opened.task)
        except (Refusal, OSError) as error:
            halt = Halt(Task.STATUS_FAILED, disk_trouble(error) or str(error))
        except Exception as error:
            log.exception("The task %s failed", opened.key)
            halt = Halt(Task.STATUS_FAILED, f"The engine failed with {error!r}. Its log has more.")
        return lambda change: self.halt(change, opened, halt)

    async def _put_away(self, run: Run) -> None:
        for turns in run.left:
            await turns.stopped()
            await turns.jobs.wait_for_abandoned()
        await self._keep(run.opened, run.sponsor)

    async def _keep(self, opened: OpenTask, sponsor: Sponsor) -> None:
        """Keep its work in refs. A task that is done needs its worktrees no longer."""
        try:
            await opened.store.commit(Change())
            worktrees = await self._course.worktrees(opened, sponsor)
            if opened.task.state == Task.STATE_DONE and not opened.broken:
                await worktrees.remove()
                opened.task.worktree = ""
                await opened.commit()
            for worktree in worktrees.standing():
                await worktree.save()
        except (Refusal, OSError) as error:
            log.warning("The work of %s stays in its worktree alone: %s", opened.key, error)


def check_ready(name: str, blocked_by: Sequence[str]) -> None:
    if blocked_by:
        raise Refusal(f"{name} cannot start before {', '.join(blocked_by)} is done and delivered.")


def _wait_for(change: Change, opened: OpenTask, ask: Ask) -> None:
    first_line = ask.question.text.partition("\n")[0]
    opened.note(change, FeedEntry(kind=FeedEntry.KIND_HALTED, text=first_line))
    opened.stand(Task.STATUS_ASKING, first_line)
    opened.ask(change, ask.question, ask.subject)


def _only_asks(task: Task) -> bool:
    return task.status == Task.STATUS_ASKING and not task.running_since


def _sponsor_of(opened: OpenTask) -> Sponsor:
    return Sponsor(Caller(opened.record.sponsor, ROLE_CONTROL, opened.record.sponsor_fingerprint))


def _interrupted(task: Task, cause: str = _STOPPED) -> Halt:
    if task.state == Task.STATE_IN_REVIEW:
        cause = "The engine stopped before it was delivered." if cause == _STOPPED else cause
        return Halt(Task.STATUS_HELD, f"{cause} Approve it again.")
    text = f'{cause} Its work is kept: "farhand task resume {task.key}".'
    return Halt(Task.STATUS_INTERRUPTED, text)
