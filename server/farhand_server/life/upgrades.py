"""Notices that another version has been installed, and restarts into it when nothing is running."""

import asyncio
import contextlib
import logging
import os
import sys
from typing import NoReturn

from farhand_proto import version
from farhand_proto.home import Home
from farhand_proto.version import VERSION, is_older
from farhand_server.conversations.roster import Roster
from farhand_server.life.lifetime import Lifetime
from farhand_server.life.own_code import keep_own_code

log = logging.getLogger(__name__)

# No event tells of an install, so one file is looked at this often, and whenever work ends.
_LOOK_SECONDS = 30
_CHECK_SECONDS = 60


class Upgrades:
    def __init__(self, home: Home, lifetime: Lifetime, roster: Roster) -> None:
        self._home = home
        self._lifetime = lifetime
        self._roster = roster
        self._asked = asyncio.Event()
        self._versions_met = {VERSION}
        self._stamp = _stamp()
        keep_own_code()
        # The version that waits for the engine to be idle, and the Python that has it.
        self.waiting = ""
        self.python = sys.executable

    def look(self) -> None:
        self._asked.set()

    def met(self, client_version: str) -> None:
        if client_version not in self._versions_met and len(self._versions_met) < 100:
            self._versions_met.add(client_version)
            self.look()

    async def watch(self) -> NoReturn:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _LOOK_SECONDS)
            self._asked.clear()
            await self._find()
            if self.waiting and not self._roster.busy:
                log.info("Restarting into version %s", self.waiting)
                self._lifetime.restart(self.python)

    async def _find(self) -> None:
        if self._home.successor.exists():
            python = self._home.successor.read_text()
            self._home.successor.unlink()
            if python != self.python and is_older(
                self.waiting or VERSION, found := await _version_in(python)
            ):
                self.waiting, self.python = found, python
        # An install that is still under way fails the check, and is looked at again.
        if (stamp := _stamp()) != self._stamp and (found := await _version_in(sys.executable)):
            self._stamp = stamp
            if is_older(self.waiting or VERSION, found):
                self.waiting, self.python = found, sys.executable


def _stamp() -> tuple[int, int] | None:
    try:
        found = os.stat(version.__file__)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


async def _version_in(python: str) -> str:
    """The version of a whole, importable engine in that Python, or ""."""
    try:
        process = await asyncio.create_subprocess_exec(
            *(python, "-P", "-m", "farhand_server", "--check"),
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except OSError:
        return ""
    try:
        printed, _ = await asyncio.wait_for(process.communicate(), _CHECK_SECONDS)
    except TimeoutError:
        process.kill()
        return ""
    return printed.decode().strip() if process.returncode == 0 else ""
