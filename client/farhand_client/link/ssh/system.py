"""The carrier that is the system's ssh program, or FARHAND_SSH."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import threading

from farhand_client.link.ssh.descriptors import Descriptors
from farhand_client.link.ssh.session import Remarks
from farhand_client.link.ssh.terminal import Loan

# These undo what a config may hold for interactive logins to the same host.
_ALWAYS = ("-T", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes")
_REDIAL = ("-o", "BatchMode=yes", "-o", "ControlMaster=no")
# A ProxyJump child gets none of the options, but it does get these. OpenSSH before 8.4 lacks the
# first.
_NO_ASKPASS = {"SSH_ASKPASS_REQUIRE": "never", "SSH_ASKPASS": "false"}
# The guard's input ends when the client closes the session or dies, and it then ends ssh's process
# group. If it was sent a line, ssh first gets a second to leave by itself, as it does on a live
# link: the group may hold the ProxyJump of a master that the user wants to persist.
_GUARD = """
if read -r line; then
    read -r line
    command -p sleep 1
    kill -s 0 "$1" || exit
    case $(command -p ps -o stat= -p "$1") in Z*) exit; esac
fi
kill -s TERM -- "-$1"; kill -s CONT -- "-$1"
"""
_LAST_WORDS_SECONDS = 0.3


def ssh_program() -> list[str] | None:
    command = os.environ.get("FARHAND_SSH", "").strip() or (shutil.which("ssh") and "exec ssh")
    # Ctrl+Z at a prompt would stop ssh alone, with the terminal. Ignored, it repeats the prompt.
    return ["/bin/sh", "-c", f'trap "" TSTP; {command} "$@"', "ssh"] if command else None


class SystemSession(Descriptors):
    """Made on the carriers' loop. Without `share`, it goes around a ControlMaster."""

    def __init__(
        self,
        program: list[str],
        host: str,
        command: str,
        remarks: Remarks,
        *,
        first: bool,
        share: bool,
    ) -> None:
        options = [*_ALWAYS, *(() if first else _REDIAL), *(() if share else ("-S", "none"))]
        (its_input, sink), (source, its_output) = os.pipe(), os.pipe()
        super().__init__(source, sink)
        try:
            self._ssh = subprocess.Popen(
                [*program, *options, "--", host, command],
                stdin=its_input,
                stdout=its_output,
                stderr=subprocess.PIPE,
                env=None if first else os.environ | _NO_ASKPASS,
                process_group=0 if first else None,
                start_new_session=not first,
            )
        finally:
            os.close(its_input)
            os.close(its_output)
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "guard", str(self._ssh.pid)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._guard.stdin and self._ssh.stderr
        self._lifeline, self._errors = self._guard.stdin, self._ssh.stderr
        self._may_be_master = first
        self._remarks = remarks
        self._loan = Loan(self._ssh.pid)
        self._loop = asyncio.get_running_loop()
        self._exited, self._silent = asyncio.Event(), asyncio.Event()
        self._loop.add_reader(self._errors, self._read_errors)
        threading.Thread(target=self._watch, name="ssh", daemon=True).start()

    @property
    def prompted(self) -> bool:
        return self._loan.asked

    def logged_in(self) -> None:
        self._loan.end()
        if self._may_be_master:
            self._may_be_master = False
            self._lifeline.write(b"\n")

    async def status(self) -> int:
        await self._exited.wait()
        # A child of ssh may keep its standard error open.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._silent.wait(), _LAST_WORDS_SECONDS)
        return self._ssh.returncode

    async def close(self) -> None:
        self._loan.end()
        self._lifeline.close()
        self._stop_listening()
        await super().close()

    def _read_errors(self) -> None:
        if data := os.read(self._errors.fileno(), 65536):
            self._remarks.add(data)
        else:
            self._stop_listening()

    def _stop_listening(self) -> None:
        if not self._silent.is_set():
            self._silent.set()
            self._loop.remove_reader(self._errors)
            self._errors.close()

    def _watch(self) -> None:
        while os.WIFSTOPPED(status := os.waitpid(self._ssh.pid, os.WUNTRACED)[1]):
            try:
                self._loan.stopped(by=os.WSTOPSIG(status))
            except OSError:  # The terminal cannot be had, so its prompt can never be answered.
                os.kill(self._ssh.pid, signal.SIGKILL)
        self._ssh.returncode = os.waitstatus_to_exitcode(status)
        self._loop.call_soon_threadsafe(self._exited.set)
        self._guard.wait()
