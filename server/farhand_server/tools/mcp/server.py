"""One server's life: started on need, let go when idle, and started again after any failure."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from farhand_server.late import import_apart
from farhand_server.tools.mcp.files import MOST_SECONDS
from farhand_server.tools.mcp.launch import Launch
from farhand_server.tools.mcp.wire import Fault, Line, Listed, Lost, Unheard

if TYPE_CHECKING:
    from farhand_server.tools.mcp.session import Session

log = logging.getLogger(__name__)
T = TypeVar("T")
# It is given a way to put off its deadline.
Work = Callable[["Session", Callable[[], None]], Awaitable[T]]

IDLE_SECONDS = 15 * 60
# How long a turn waits for a server's tools before it goes on without them.
PATIENCE_SECONDS = 10
_PARTING_SECONDS = 1.5
_LONGEST_FAULT = 1000


class _Run:
    """One connection. Its task owns the SDK's scopes, which must end where they began."""

    def __init__(self, launch: Launch, earlier: list[asyncio.Task[None]], *, newest: bool) -> None:
        self.newest = newest
        self.over: asyncio.Future[None] = asyncio.Future()
        self.ready: asyncio.Future[Session] = asyncio.Future()
        # Until then, the wait is not the server's doing.
        self.begun = asyncio.Event()
        self.line = Line(self._hang_up)
        self.task = asyncio.create_task(self._live(launch, earlier))

    @property
    def calls_for_newest(self) -> bool:
        """A server that has refused the usual handshake may speak only the newest protocol."""
        return self.ready.done() if self.newest else self.line.was_turned_away

    def _hang_up(self) -> None:
        self.over.set_result(None)
        patience = _PARTING_SECONDS if self.ready.done() else 0
        asyncio.get_running_loop().call_later(patience, self.task.cancel)

    async def _live(self, launch: Launch, earlier: list[asyncio.Task[None]]) -> None:
        if earlier:  # It may hold a port or a lock.
            await asyncio.wait(earlier)
        try:
            # The SDK takes most of a second to import.
            await import_apart(f"{__package__}.session")
            from farhand_server.tools.mcp.session import connect

            self.begun.set()
            async with connect(launch, self.line, newest=self.newest) as session:
                self.ready.set_result(session)
                await asyncio.wait([self.over])
        except Fault as fault:
            self.line.fail(str(fault))
        except Exception as error:
            self.line.fail(f"could not be used: {error!r}.")


class Server:
    def __init__(self, launch: Launch, idle_seconds: float = IDLE_SECONDS) -> None:
        self.launch = launch
        # They are kept while it is not running, so a turn that calls none does not start it.
        self.tools: tuple[Listed, ...] | None = None
        # A whole sentence on why its tools could not be listed.
        self.fault = ""
        self._idle_seconds = idle_seconds
        self._run: _Run | None = None
        self._parting: set[asyncio.Task[None]] = set()
        self._listing: asyncio.Task[None] | None = None
        self._awaited_until = 0.0
        self._hung = False
        self._users = 0
        self._idle: asyncio.TimerHandle | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._run and not self._run.over.done())

    @property
    def is_starting(self) -> bool:
        return self.tools is None and bool(self._listing and not self._listing.done())

    @property
    def is_at_rest(self) -> bool:
        return not (self.is_running or self._parting or self.is_starting)

    @property
    def is_stale(self) -> bool:
        return bool(self._run and self._run.ready.done() and self._run.ready.result().is_stale)

    async def learn(self, *, again: bool) -> None:
        """List its tools if they are not known, and wait a while for that. Never raises.

        One that has failed is tried only if `again`, and is not waited for if it hung.
        """
        clock = asyncio.get_running_loop().time
        if not self._listing or self._listing.done():
            is_unknown = self.tools is None and (again or not self.fault)
            if not (is_unknown or (self.is_stale and self.is_running)):
                return
            self._listing = asyncio.create_task(self._list())
            self._awaited_until = clock() + (0 if self._hung else PATIENCE_SECONDS)
        if (left := self._awaited_until - clock()) > 0:
            await asyncio.wait([self._listing], timeout=left)

    async def call(
        self, tool: Listed, arguments: dict[str, Any], emit: Callable[[str], None]
    ) -> dict[str, Any]:
        """Raises Fault, with a whole sentence. Cancelling tells the server to stop the work."""

        async def work(session: "Session", extend: Callable[[], None]) -> dict[str, Any]:
            def progress(text: str) -> None:
                extend()
                emit(f"{self.launch.without_secrets(text)[:200]}\n")

            return await session.call(tool, arguments, progress)

        return await self._use(work)

    def stop(self) -> None:
        if self._run:
            self._run.line.fail("was stopped.")

    def stop_if_unused(self) -> None:
        if not self._users:
            self.stop()

    async def stopped(self) -> None:
        if tasks := [*self._parting, *filter(None, [self._listing])]:
            await asyncio.wait(tasks)

    async def _list(self) -> None:
        try:
            self.tools, self.fault = tuple(await self._use(lambda it, _: it.tools())), ""
        except Fault as fault:
            self.fault = str(fault)
            self.stop()

    async def _use(self, work: Work[T]) -> T:
        try:
            return await self._try(work)
        except Unheard:
            return await self._try(work)

    async def _try(self, work: Work[T]) -> T:
        if not self._run or self._run.over.done():
            newest = bool(self._run and self._run.calls_for_newest)
            self._run = _Run(self.launch, list(self._parting), newest=newest)
            self._parting.add(self._run.task)
            self._run.task.add_done_callback(self._parting.discard)
            if self.tools is not None:  # It may have come back with others.
                self._run.ready.add_done_callback(lambda it: setattr(it.result(), "is_stale", True))
        run, loop, seconds = self._run, asyncio.get_running_loop(), self.launch.entry.seconds
        latest = loop.time() + MOST_SECONDS
        deadline = loop.time() + seconds

        def extend() -> None:
            nonlocal deadline
            deadline = min(loop.time() + seconds, latest)

        async def when_ready() -> T:
            await run.begun.wait()
            extend()
            session = await asyncio.shield(run.ready)
            extend()
            return await work(session, extend)

        task = asyncio.create_task(when_ready())
        self._users += 1
        if self._idle:
            self._idle.cancel()
        try:
            either: list[asyncio.Future[Any]] = [task, run.over]
            while not (task.done() or run.over.done()):
                left = deadline - loop.time() if run.begun.is_set() else seconds
                if left <= 0:
                    break
                await asyncio.wait(either, timeout=left, return_when=asyncio.FIRST_COMPLETED)
            self._hung = not (task.done() or run.over.done())
            if task.done():
                return task.result()
            if not self._hung:
                raise (Unheard if run.line.was_turned_away and not run.newest else Lost)(
                    run.line.fault
                )
            # Another conversation's call may be getting on well.
            raise (Lost if self._users == 1 else Fault)(f"did not answer within {seconds:g} s.")
        except Fault as fault:
            if isinstance(fault, Lost):
                run.line.fail(str(fault))
            words = self.launch.without_private(str(fault))[:_LONGEST_FAULT]
            log.info("The MCP server %s failed", self.launch.entry.name)
            raise type(fault)(f"The MCP server {self.launch.entry.name} {words}") from None
        finally:
            task.cancel()
            task.add_done_callback(lambda it: it.cancelled() or it.exception())
            self._users -= 1
            if not self._users:
                self._idle = loop.call_later(self._idle_seconds, self.stop)
