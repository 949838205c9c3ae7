"""One conversation's background commands. They outlive its turns, and end with the engine."""

import asyncio
import codecs
import logging
from collections.abc import Awaitable, Callable

from farhand_server.permissions.places import spell
from farhand_server.tools.patterns import Matcher, TooSlow

log = logging.getLogger(__name__)

MOST_RUNNING = 8
MOST_KEPT = 20
KEPT_BYTES = 1 << 19
_TAIL_IN_WAKE = 2000

# Runs a command, hands its output to the function, and says how it ended.
Work = Callable[[Callable[[bytes], None]], Awaitable[str]]


class Job:
    """Keeps the newest output in memory, and nothing on disk."""

    def __init__(self, number: int, command: str, work: Work) -> None:
        self.number = number
        self.command = spell(command[:100]) + "…" * (len(command) > 100)
        # How it ended, or "" while it runs.
        self.outcome = ""
        self.size = 0
        self.read_to = 0
        self.stirred = asyncio.Event()
        self.watch: asyncio.Task[None] | None = None
        self._kept = bytearray()
        self.task = asyncio.ensure_future(work(self._add))

    def _add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._kept += chunk
        del self._kept[:-KEPT_BYTES]
        self.stirred.set()

    def since(self, position: int, most: int = KEPT_BYTES) -> bytes:
        wanted = min(self.size - position, most)
        return bytes(self._kept[-wanted:]) if wanted else b""

    def read(self, most: int) -> str:
        """The output since the last read, or the end of it."""
        data = self.since(self.read_to, most)
        missed = self.size - self.read_to - len(data)
        text, used = codecs.utf_8_decode(data, "replace", bool(self.outcome))
        self.read_to += missed + used
        return f"[{missed:,} bytes left out]\n{text}" if missed else text

    def __str__(self) -> str:
        return f"Job {self.number} ({self.command})"


class Jobs:
    def __init__(self, wake: Callable[[str], None]) -> None:
        """`wake` is given the words for the model when a watch fires."""
        # Called after `running` or `watched` may have changed.
        self.on_change: Callable[[], None] = lambda: None
        self.all: dict[int, Job] = {}
        # While a command runs in the foreground: set its result to make a job of it.
        self.foreground: asyncio.Future[None] | None = None
        self._wake = wake
        self._started = 0

    @property
    def running(self) -> int:
        return sum(not job.outcome for job in self.all.values())

    @property
    def watched(self) -> int:
        return sum(job.watch is not None for job in self.all.values())

    def start(self, command: str, work: Work) -> Job:
        self._started += 1
        job = self.all[self._started] = Job(self._started, command, work)
        job.task.add_done_callback(lambda _: self._ended(job))
        spent = [old.number for old in self.all.values() if old.outcome and not old.watch]
        for number in spent[: max(0, len(self.all) - MOST_KEPT)]:
            del self.all[number]
        self.on_change()
        return job

    def _ended(self, job: Job) -> None:
        if job.task.cancelled():
            job.outcome = "stopped"
        elif error := job.task.exception():
            log.error("A job failed", exc_info=error)
            job.outcome = f"failed: {error!r}"
        else:
            job.outcome = job.task.result()
        job.stirred.set()
        self.on_change()

    async def stop(self, job: Job) -> None:
        """End the job and all that it started. Nobody is woken."""
        tasks = [job.task, *([job.watch] if job.watch else [])]
        self._cancel(job)
        await asyncio.wait(tasks)
        self.on_change()

    def abandon(self) -> None:
        """End them all, without waiting."""
        for job in self.all.values():
            self._cancel(job)
        self.on_change()

    async def wait_for_abandoned(self) -> None:
        if ending := [job.task for job in self.all.values() if job.task.cancelling()]:
            await asyncio.wait(ending)

    def _cancel(self, job: Job) -> None:
        self._unwatch(job)
        # A second cancellation would cut short the clean-up.
        if not job.task.cancelling():
            job.task.cancel()

    async def stop_all(self) -> None:
        await asyncio.gather(*map(self.stop, list(self.all.values())))

    def watch(self, job: Job, matcher: Matcher | None) -> None:
        """Wake the agent once: at the job's end, or at a match in output that it has not read."""
        self._unwatch(job)
        job.watch = asyncio.create_task(self._watch(job, matcher, job.read_to))
        if matcher:
            job.watch.add_done_callback(lambda _: matcher.close())
        self.on_change()

    def _unwatch(self, job: Job) -> None:
        if job.watch:
            job.watch.cancel()
            job.watch = None

    async def _watch(self, job: Job, matcher: Matcher | None, position: int) -> None:
        news = ""
        while not news:
            job.stirred.clear()
            if matcher and position < job.size:
                fresh, position = job.since(position), job.size
                try:
                    if (line := await matcher.search(fresh)) is not None:
                        news = f"printed a line that matches: {spell(line)}"
                except TooSlow:
                    news = "is no longer watched, because the pattern took too long to match."
            elif job.outcome:
                news = f"has ended: {job.outcome}."
                if tail := job.since(job.read_to, _TAIL_IN_WAKE).decode(errors="replace"):
                    quoted = "".join(f"\n> {line}" for line in tail.splitlines())
                    news += f" The end of its output:{quoted}"
            elif matcher:
                await job.stirred.wait()
            else:
                await asyncio.wait([job.task])
        job.watch = None
        self._wake(f"{job} {news}")
        self.on_change()
