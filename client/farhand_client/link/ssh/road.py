"""The ssh road: chooses the carrier and the far `farhand`, and paces the redials."""

import os
import re
import time
from collections.abc import Callable

from farhand_client.errors import Failure, Unreachable
from farhand_client.link.carrier import carry, run
from farhand_client.link.road import Endpoint
from farhand_client.link.silence import Grace
from farhand_client.link.ssh.dial import Dial
from farhand_client.link.ssh.refusals import Refusal, TurnedAway
from farhand_client.link.ssh.scripts import bridge_command, find_again
from farhand_client.link.ssh.session import Remarks, Session
from farhand_client.link.ssh.system import SystemSession, ssh_program
from farhand_client.link.ssh.terminal import has_terminal
from farhand_proto.version import VERSION, is_older
from farhand_proto.wire import new_id, pack_environment

REDIAL_SECONDS = 8.0
# With no terminal nobody would interrupt a dial that hangs. This is sshd's own limit on a login.
_UNATTENDED_SECONDS = 120.0
_SLOWEST_REDIAL_SECONDS = 45.0
# sshd's PerSourcePenalties charge a second for each connection that does not log in, and shut an
# address out at 15. One try a second never adds up.
_QUICK_DROPS = 8
_WAITS = {
    # fail2ban bans at five failures in ten minutes, and a ProxyJump can make three in one try.
    Refusal.DENIED_AGAIN: 600,
    Refusal.KEY_CHANGED: 30,
    Refusal.KEY_UNKNOWN: 30,
    Refusal.NO_BRIDGE: 2,
    Refusal.SSH_BROKEN: 1,
}


class SshRoad:
    """`confirm` asks a yes-or-no question, where there is a person. Only a first dial uses it.

    Without `revive`, not even the first dial starts an engine that was stopped on purpose.
    """

    kind = "ssh"

    def __init__(
        self,
        host: str,
        remote_command: str,
        *,
        confirm: Callable[[str], bool] | None,
        say: Callable[[str], None],
        revive: bool = True,
    ) -> None:
        if not host.isprintable() or re.search(r"(^|@)(-|$)|\s[^@]*$", host):
            raise Failure(f'"{host}" is not a host. Give [USER@]HOST, or an alias from ssh config.')
        self.machine = host
        self._remote_command = remote_command
        self._confirm = confirm
        self._say = say
        self._revive = revive
        # A redial passes over any farhand that is older than the one that the first dial chose.
        self._least = ""
        self._slow_login = 0.0
        self._share = True
        self._drops = 0
        self._grace = Grace()

    @property
    def key(self) -> str:
        import hashlib

        digest = hashlib.sha256(os.fsencode(f"{self.machine}\0{self._remote_command}")).hexdigest()
        return f"ssh-{re.sub(r'[^0-9A-Za-z.]', '-', self.machine)[:40]}-{digest[:16]}"

    def dial(self, *, first: bool) -> Endpoint:
        try:
            endpoint = self._dial(first)
        except TurnedAway as turned:
            raise self._explain(turned, first) from None
        self._drops = 0
        return endpoint

    def _dial(self, first: bool) -> Endpoint:
        nonce, began = new_id(), time.monotonic()
        least = VERSION if first else self._least
        command = bridge_command(self._remote_command, nonce, least, first=first and self._revive)
        remarks = Remarks(self._say if first else None)
        patience: float | None = max(REDIAL_SECONDS, self._slow_login)
        if first:
            patience = None if has_terminal() else _UNATTENDED_SECONDS
        session = self._open(command, remarks, first, patience)
        try:
            dial = Dial(session, remarks, nonce)
            fields, older = _search(dial, patience)
            if first and not session.prompted:
                # Where a login is always slow, a redial must not always give up on it.
                self._slow_login = min(1.5 * (time.monotonic() - began), _SLOWEST_REDIAL_SECONDS)
            if "ready" not in fields:
                fields = self._install_or_settle(dial, older, first, patience)
            version = fields.get("version", "")
            self._least = version if is_older(version, VERSION) else VERSION
            agent = {"SSH_AUTH_SOCK": fields["agent"]} if "agent" in fields else {}
            endpoint = carry(dial.stream, self._grace)
            return endpoint._replace(variables=tuple(pack_environment(agent)))
        except BaseException:
            run(session.close())
            raise

    def _open(self, command: str, remarks: Remarks, first: bool, patience: float | None) -> Session:
        program = ssh_program()
        if program is None:
            from farhand_client.link.ssh.builtin import open_session

            return open_session(self.machine, command, remarks, first=first, patience=patience)

        async def start() -> Session:
            return SystemSession(
                program, self.machine, command, remarks, first=first, share=self._share
            )

        return run(start())

    def _install_or_settle(
        self, dial: Dial, older: str, first: bool, patience: float | None
    ) -> dict[str, str]:
        """No farhand there was new enough. `older` is the version of the best, if there is one."""
        if first and self._may_install(older):
            from farhand_client.link.ssh.install import install

            install(dial, self.machine, self._say)
        elif older:
            dial.send(f"{find_again(older)}\n".encode())
        else:
            raise self._missing(first)
        fields, _ = _search(dial, patience)
        if "ready" not in fields:
            raise self._missing(first)
        return fields

    def _may_install(self, older: str) -> bool:
        if answer := os.environ.get("FARHAND_INSTALL", "").lower():
            if answer not in ("yes", "no"):
                raise Failure(f'FARHAND_INSTALL is "{answer}". Set it to "yes" or "no".')
            return answer == "yes"
        state = f"has Farhand {older}" if older else "has no Farhand"
        question = f"{self.machine} {state}. Install {VERSION} there, under your home?"
        return self._confirm is not None and self._confirm(question)

    def _missing(self, first: bool) -> Failure:
        sentence = (
            f"No working farhand was found on {self.machine}. Run again with FARHAND_INSTALL=yes "
            "to install it there, or give its path with --remote-command."
        )
        return Failure(sentence) if first else Unreachable(sentence, wait=5)

    def _explain(self, turned: TurnedAway, first: bool) -> Unreachable:
        kind = turned.kind
        if kind is Refusal.DENIED and not first:
            kind = Refusal.DENIED_AGAIN
        # A ControlMaster whose link is dead answers nothing, so the next try goes around it. A live
        # one may be the only way in without a password, so it gets its turn again.
        if kind is Refusal.SILENT:
            self._share = not self._share
        elif kind is Refusal.DENIED_AGAIN:
            self._share = True
        self._drops += kind is Refusal.DROPPED
        paced = kind is Refusal.DROPPED and self._drops > _QUICK_DROPS
        wait = _WAITS.get(kind, 1 if paced else 0)
        return Unreachable(kind.sentence(self.machine, turned.remarks), wait=wait)


def _search(dial: Dial, patience: float | None) -> tuple[dict[str, str], str]:
    """The greeting that ends the far shell's search, and the newest version that it passed over."""
    older = ""
    while not (fields := dial.hear(patience)).keys() & {"ready", "waiting"}:
        if is_older(older, version := fields.get("version", "")):
            older = version
    return fields, older
