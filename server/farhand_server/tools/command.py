"""Runs one shell command, inside the sandbox or outside it, and explains how it ended."""

import asyncio
import contextlib
import os
import re
import shutil
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import IO

from farhand_server.permissions.access import Reach
from farhand_server.permissions.places import spell
from farhand_server.permissions.sandbox.reserved import Reserved
from farhand_server.threads import wait_out
from farhand_server.tools import process
from farhand_server.tools.tool import Context, Failure

# Nobody is there to page, edit or type a password.
_UNATTENDED = {
    "EDITOR": "true",
    "GCM_INTERACTIVE": "never",
    "GH_PAGER": "cat",
    "GIT_ASKPASS": "",
    "GIT_EDITOR": "true",
    "GIT_PAGER": "cat",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "MANPAGER": "cat",
    "PAGER": "cat",
    "SSH_ASKPASS_REQUIRE": "never",
    "TERM": "dumb",
    "VISUAL": "true",
}
_CHECK_SECONDS = 1
_NO_NETWORK = re.compile(
    r"network is unreachable|could ?n.t (?:resolve|connect)|name resolution|failed to connect"
    r"|name or service not known|nodename nor servname|connection refused|no such host|dns error"
    r"|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|no matching distribution|UnknownHost",
    re.IGNORECASE,
)
_NO_ACCESS = re.compile(
    r"read-only file system|operation not permitted|permission denied|resource busy|EROFS|EPERM"
    r"|EACCES|no new privileges|(?:not|n't) connect to.*(?:daemon|agent|bus|socket)|bwrap: ",
    re.IGNORECASE,
)


async def run(
    command: str,
    reach: Reach,
    context: Context,
    receive: Callable[[bytes], None],
    *,
    as_job: bool = False,
    errors: IO[bytes] | None = None,
) -> int:
    """The exit status. Raises Failure if bash cannot start."""
    environment = {**context.environment, **_UNATTENDED, "PWD": str(context.workspace)}
    cell = None if reach == "full" else context.cell
    # All on the command's first line, which keeps the numbers in its errors right.
    if context.prelude:
        environment["FARHAND_PRELUDE"] = context.prelude
        command = f'eval "$FARHAND_PRELUDE"; {command}'
    if cell and cell.mechanism.namespaces:
        # The shell's end kills the rest, so it waits for its child to clean up.
        command = f"trap 'exit 143' TERM; {command}"
    # Without --norc, bash reads ~/.bashrc whenever the environment is that of an ssh login.
    arguments = [_find_bash(environment.get("PATH", "")), "--norc", "-c", "--", command]
    try:
        if cell is None:
            return await process.run(arguments, context.workspace, environment, receive, errors)
        network = reach == "network"
        with cell.launch(
            arguments, environment, context.denied, network=network, as_job=as_job
        ) as launch:
            running = asyncio.create_task(
                process.run(
                    launch.arguments,
                    context.workspace,
                    launch.environment,
                    receive,
                    errors,
                    descriptors=launch.descriptors,
                    leader_last=cell.mechanism.namespaces,
                )
            )
            return await guard(running, launch.reserved, receive, as_job)
    except OSError as error:
        _find_bash.cache_clear()
        where = spell(context.workspace)
        raise Failure(f"bash could not start in {where}: {error.strerror}.") from None


async def guard(
    running: asyncio.Task[int], reserved: Reserved, receive: Callable[[bytes], None], as_job: bool
) -> int:
    """Wait for the command, and end it early if it has redirected git."""
    undone: list[Path] = []
    try:
        while not undone and not (await asyncio.wait([running], timeout=_CHECK_SECONDS))[0]:
            undone = reserved.restore(only_git=True)
    finally:
        running.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await wait_out(running)
        undone += reserved.restore(only_git=as_job)
        for name in dict.fromkeys(undone):
            note = (
                f"\n[A sandboxed command may not change {spell(name)}, so what it made there has "
                'been renamed. If the user should allow it, call bash with access "full".]\n'
            )
            receive(note.encode())
    return 1 if running.cancelled() else running.result() or int(bool(undone))


def advice(output: str, reach: Reach, context: Context) -> str:
    """How to ask for more, if the sandbox looks like the cause of a failure."""
    if context.cell is None or reach == "full":
        return ""
    ways = []
    if not reach and _NO_NETWORK.search(output):
        ways.append('"network" for the network or a port on this machine')
    if _NO_ACCESS.search(output):
        ways.append(
            '"full" to write elsewhere, change git config or hooks, or use logins or sockets'
        )
    if not ways and context.cell.mechanism.namespaces and re.search(r"/tmp/.*No such file", output):
        ways.append('"full" to see the machine\'s own /tmp')
    if not ways:
        return ""
    return (
        "\n[This ran in the sandbox. If that is the cause, ask the user by calling bash again with "
        f"a reason and access {', or '.join(ways)}.]"
    )


@lru_cache(maxsize=8)
def _find_bash(search_path: str) -> str:
    folders = filter(os.path.isabs, f"{search_path}:{os.defpath}".split(":"))
    found = shutil.which("bash", path=":".join(folders))
    if found is None:
        raise Failure("There is no bash on this machine's PATH. Ask the user to install it.")
    return found
