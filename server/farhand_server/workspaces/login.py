"""The environment that the user's login shell has on this machine."""

import asyncio
import contextlib
import logging
import os
import pwd
import signal
import time
from pathlib import Path

from farhand_proto.wire import MIB, new_id, unpack_environment

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 5
_FRESH_SECONDS = 30
_GIVEN = (
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_",
    "TZ",
    "TMPDIR",
    "XDG_",
    "DBUS_",
    "FARHAND_HOME",
    "FARHAND_AGENTS",
)
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class LoginShell:
    def __init__(self) -> None:
        self._known: dict[str, str] | None = None
        self._asked = 0.0
        self._asking: asyncio.Task[dict[str, str]] | None = None

    async def environment(self, *, fresh: bool = False) -> dict[str, str]:
        """A login can take a second, so the last answer serves while a newer one is fetched."""
        if fresh or self._known is None or time.monotonic() - self._asked > _FRESH_SECONDS:
            if self._asking is None or self._asking.done():
                self._asked = time.monotonic()
                self._asking = asyncio.create_task(self._ask())
            if fresh or self._known is None:
                return await asyncio.shield(self._asking)
        return self._known

    async def _ask(self) -> dict[str, str]:
        shell = os.environ.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell or "/bin/sh"
        given = {name: value for name, value in os.environ.items() if name.startswith(_GIVEN)}
        given |= {"SHELL": shell, "PATH": _DEFAULT_PATH}
        # Version managers live in the files that only an interactive shell reads. But those files
        # may also hand over to tmux or another shell, and never run the command.
        found = await _print_environment(shell, given, "-i") or await _print_environment(
            shell, given
        )
        if not found:
            log.warning("%s did not print its environment; commands get the engine's PATH", shell)
            found = given | {"PATH": os.environ.get("PATH", _DEFAULT_PATH)}
        self._known = found
        return found


async def _print_environment(shell: str, given: dict[str, str], *flags: str) -> dict[str, str]:
    mark = new_id()
    command = f"printf {mark}; /usr/bin/env -0; printf {mark}"
    try:
        # A leading dash in its name makes any shell a login shell; tcsh takes no -l beside -c.
        process = await asyncio.create_subprocess_exec(
            *(f"-{Path(shell).name}", *flags, "-c", command),
            executable=shell,
            env=given,
            cwd=Path.home(),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
            limit=4 * MIB,
        )
    except OSError:
        return {}
    assert process.stdout
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await process.stdout.readuntil(mark.encode())
            printed = await process.stdout.readuntil(mark.encode())
    except (TimeoutError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        return {}
    return unpack_environment(printed.split(b"\0")[:-1])
