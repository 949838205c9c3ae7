"""The carrier that is asyncssh, for a machine with no ssh program."""

import asyncio
import contextlib
import errno
import os
import socket
from collections.abc import Sequence
from pathlib import Path

import asyncssh

from farhand_client.link.ssh.prompts import Prompts
from farhand_client.link.ssh.refusals import Refusal, TurnedAway
from farhand_client.link.ssh.session import SSH_FAILED, Remarks, Session
from farhand_client.link.ssh.terminal import has_terminal

_CHUNK = 256 * 1024
_TRIES = 3
_REFUSALS = (
    (TimeoutError, Refusal.SILENT),
    (socket.gaierror, Refusal.UNKNOWN_HOST),
    (ConnectionRefusedError, Refusal.REFUSED),
    (asyncssh.PermissionDenied, Refusal.DENIED),
    ((ConnectionError, asyncssh.ConnectionLost), Refusal.DROPPED),
)


def open_session(
    host: str, command: str, remarks: Remarks, *, first: bool, patience: float | None
) -> Session:
    prompts = Prompts(allowed=first and has_terminal())
    login = _Login(host, prompts, remarks)
    try:
        return prompts.during(asyncio.wait_for(login.open(command), patience))
    except asyncssh.HostKeyNotVerifiable:
        raise TurnedAway(Refusal.KEY_CHANGED if login.known else Refusal.KEY_UNKNOWN) from None
    except (OSError, ValueError, asyncssh.Error) as error:
        raise TurnedAway(_refusal(error), str(error)) from None


def _refusal(error: Exception) -> Refusal:
    if getattr(error, "errno", None) in (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN):
        return Refusal.NO_ROUTE
    return next((kind for cause, kind in _REFUSALS if isinstance(error, cause)), Refusal.SSH_BROKEN)


def _paths(configured: object, default: str) -> list[Path]:
    names = configured if isinstance(configured, list) else [default]
    return [Path(os.path.expanduser(name)) for name in names]


class _Login(asyncssh.SSHClient):
    """Answers what asyncssh asks on the way in."""

    def __init__(self, host: str, prompts: Prompts, remarks: Remarks) -> None:
        # Whether known_hosts has any key for the host.
        self.known = False
        self._host = host
        self._prompts = prompts
        self._remarks = remarks
        self._own_files: list[Path] = []
        self._system_files: list[Path] = []
        self._known_as = host
        self._passwords = self._challenges = 0

    async def open(self, command: str) -> Session:
        user, _, host = self._host.rpartition("@")
        # asyncssh would read these itself, but not tell a new host from one whose key has changed.
        config = asyncssh.SSHClientConnectionOptions(
            config=(), host=host, username=user or (), client_keys=None
        ).config
        self._own_files = _paths(config.get("UserKnownHostsFile"), "~/.ssh/known_hosts")
        self._system_files = _paths(config.get("GlobalKnownHostsFile"), "/etc/ssh/ssh_known_hosts")
        connection = await asyncssh.connect(
            host,
            username=user or (),
            client_factory=lambda: self,
            known_hosts=self._look_up,
            passphrase=self._passphrase if self._prompts.allowed else None,
            ignore_encrypted=True,
            login_timeout=0,
        )
        try:
            process = await connection.create_process(command, encoding=None, request_pty=False)
        except BaseException:
            connection.abort()
            raise
        return _Session(connection, process, self._remarks, prompted=self._prompts.asked)

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        question = (
            f"The host {self._known_as} is new. Its {key.get_algorithm()} key is "
            f"{key.get_fingerprint()}.\nTrust it (yes/no)? "
        )
        if self.known or (self._prompts.ask(question, echo=True) or "").strip().lower() != "yes":
            return False
        for path in self._own_files[:1]:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with path.open("a+b") as file:
                file.seek(0)
                gap = b"" if file.read()[-1:] in b"\n" else b"\n"
                file.write(gap + self._known_as.encode() + b" " + key.export_public_key())
        return True

    def auth_banner_received(self, msg: str, lang: str) -> None:
        self._remarks.add(msg.encode())

    def password_auth_requested(self) -> str | None:
        self._passwords += 1
        if self._passwords > _TRIES:
            return None
        return self._prompts.ask(f"{self._host}'s password: ")

    def kbdint_auth_requested(self) -> str | None:
        self._challenges += 1
        return "" if self._prompts.allowed and self._challenges <= _TRIES else None

    def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        self._remarks.add(f"{name}\n{instructions}".strip().encode())
        answers = [self._prompts.ask(question, echo=echo) for question, echo in prompts]
        return None if None in answers else [answer or "" for answer in answers]

    def _passphrase(self, path: str) -> str | None:
        return self._prompts.ask(f"Enter passphrase for key {path}: ")

    def _look_up(
        self, host: str, addr: str, port: int | None
    ) -> tuple[Sequence[asyncssh.SSHKey], ...]:
        self._known_as = f"[{host}]:{port}" if port else host
        files = (*self._own_files, *self._system_files)
        known = asyncssh.read_known_hosts([str(file) for file in files if file.is_file()])
        keys, authorities, revoked = known.match(host, addr, port)[:3]
        self.known = bool(keys)
        return keys, authorities, revoked


class _Session:
    def __init__(
        self,
        connection: asyncssh.SSHClientConnection,
        process: asyncssh.SSHClientProcess[bytes],
        remarks: Remarks,
        *,
        prompted: bool,
    ) -> None:
        self.prompted = prompted
        self._connection = connection
        self._process = process
        self._listening = asyncio.create_task(self._listen(remarks))

    async def read(self) -> bytes:
        try:
            return await self._process.stdout.read(_CHUNK)
        except asyncssh.Error:
            return b""

    async def write(self, data: bytes) -> None:
        try:
            self._process.stdin.write(data)
            await self._process.stdin.drain()
        except asyncssh.Error as error:
            raise ConnectionError(str(error)) from None

    async def close(self) -> None:
        self._connection.abort()

    def logged_in(self) -> None:
        """The terminal was only ever used by `open_session`."""

    async def status(self) -> int:
        await self._process.wait_closed()
        await self._listening
        return SSH_FAILED if self._process.exit_status is None else self._process.exit_status

    async def _listen(self, remarks: Remarks) -> None:
        with contextlib.suppress(OSError, asyncssh.Error):
            while data := await self._process.stderr.read(_CHUNK):
                remarks.add(data)
