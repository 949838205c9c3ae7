"""Records what each call does to the workspace's files, so that it can be taken back."""

import asyncio

from farhand_proto.events_pb2 import Event, FilesChanged, Notice
from farhand_proto.wire import as_text, now
from farhand_server.agents.agent import Recorder
from farhand_server.permissions.access import Access, Write
from farhand_server.permissions.places import is_within
from farhand_server.threads import wait_out
from farhand_server.workspaces.snapshots import Recording, Step, Unavailable, WorkspaceStore

_MOST_PATHS = 1000
# After a crash, what differs from a call's snapshot is taken for that call's work only this long
# after it began. Later, it may well be the user's.
_CLAIM_MILLISECONDS = 5 * 60 * 1000


class Tracker:
    """A workspace that cannot be recorded holds up no call. The user is told once."""

    def __init__(self, store: WorkspaceStore, recorder: Recorder, *, enabled: bool) -> None:
        self._enabled = enabled
        self._store = store
        self._recorder = recorder
        self._said = ""

    async def begin(self, access: Access) -> Recording | None:
        workspace = self._store.workspace
        only = access.path if isinstance(access, Write) and access.path != workspace else None
        if not self._enabled or (only and not is_within(only, workspace)):
            return None
        is_waiting = True

        def warn(files: int) -> None:
            if is_waiting:
                text = f"Reading {files:,} files first, so that the changes to them can be rewound."
                self._recorder.record(Event(notice=Notice(text=text)))

        try:
            return await self._store.begin(only, warn)
        except Unavailable as error:
            self._say(str(error))
            return None
        finally:
            is_waiting = False

    async def end(self, recording: Recording, cause: int) -> None:
        """Runs to its end even if the turn is stopped meanwhile."""

        async def work() -> None:
            try:
                self._record(await recording.end(), cause)
            except Unavailable as error:
                self._say(str(error))

        await wait_out(asyncio.create_task(work()))

    async def recover(self, started: Event) -> None:
        """End the recording of a call that a crash cut off."""
        if abs(now() - started.time) > _CLAIM_MILLISECONDS:
            self._say("What the interrupted call changed can no longer be told from other changes.")
            return
        try:
            self._record(await self._store.since(started.tool_started.snapshot), started.number)
        except Unavailable as error:
            self._say(str(error))

    def _record(self, step: Step | None, cause: int) -> None:
        if step:
            self._recorder.record(files_changed(step, cause))

    def _say(self, cause: str) -> None:
        if cause != self._said:
            self._said = cause
            notice = Notice(text=as_text(f"{cause} A rewind will leave those changes alone."))
            self._recorder.record(Event(notice=notice))


def files_changed(step: Step, cause: int) -> Event:
    paths = map(as_text, step.paths[:_MOST_PATHS])
    changed = FilesChanged(cause=cause, before=step.before, after=step.after, paths=paths)
    changed.more = len(step.paths) - len(changed.paths)
    return Event(files_changed=changed)
