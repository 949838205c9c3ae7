"""Turns how an ssh session ended into a sentence with the cause and the fix."""

import enum
import re
import signal

from farhand_client.link.ssh.session import SSH_FAILED
from farhand_client.plain import one_line


class Refusal(enum.Enum):
    UNKNOWN_HOST = "ssh cannot find the host {host}. Check the name, the network and ~/.ssh/config."
    REFUSED = (
        "{host} refused the ssh connection. Check that sshd runs there, and the Port in "
        "~/.ssh/config."
    )
    NO_ROUTE = "{host} cannot be reached over ssh. Check that it is on, and the network or VPN."
    SILENT = "{host} is not answering over ssh."
    KEY_CHANGED = (
        "The host key of {host} has changed. If the machine was reinstalled, remove the old key "
        'with "ssh-keygen -R"; if not, someone may be posing as it.'
    )
    KEY_UNKNOWN = (
        "The host key of {host} is not trusted yet. Connect once from a terminal, and check and "
        "accept it."
    )
    DENIED = (
        '{host} did not accept the ssh login. Check the user name, and load your key with "ssh-add"'
        ' or put it there with "ssh-copy-id".'
    )
    DENIED_AGAIN = (
        "{host} wants a new ssh login, and a redial never prompts. Run farhand again, or load your "
        'key with "ssh-add": the next try is in ten minutes.'
    )
    DROPPED = "The ssh connection to {host} was closed before the engine answered."
    INTERRUPTED = "The login to {host} was interrupted."
    SSH_BROKEN = "ssh to {host} failed. Check ~/.ssh/config and FARHAND_SSH.{said}"
    NO_BRIDGE = (
        "The far command ended before farhand started on {host}. Check --remote-command, "
        "FARHAND_SSH and the shell's start-up files there.{said}"
    )

    def sentence(self, host: str, remarks: str = "") -> str:
        last = one_line(remarks.strip().rpartition("\n")[2])[:300]
        return self.value.format(host=host, said=f" It said: {last}" if last else "")


# In OpenSSH's words. The first match counts: behind a ProxyJump, each cause ends in "closed".
_SIGNS = (
    (Refusal.KEY_CHANGED, r"IDENTIFICATION HAS CHANGED|REVOKED HOST KEY"),
    (Refusal.KEY_UNKNOWN, r"Host key verification failed"),
    (Refusal.DENIED, r"Permission denied \(|Too many authentication failures"),
    (Refusal.UNKNOWN_HOST, r"Could not resolve hostname|open failed: .*(not known|resolution)"),
    (Refusal.REFUSED, r"Connection refused"),
    (Refusal.NO_ROUTE, r"No route to host|Network is (unreachable|down)|Host is down|timed out"),
    (Refusal.DROPPED, r"(?i)closed|reset|broken pipe|disconnect|not responding|corrupt|\A\s*\Z"),
)


def refusal(status: int, remarks: str) -> Refusal:
    if status in (-signal.SIGINT, 128 + signal.SIGINT):
        return Refusal.INTERRUPTED
    if status < 0:
        return Refusal.DROPPED
    if status != SSH_FAILED:
        return Refusal.NO_BRIDGE
    return next((kind for kind, sign in _SIGNS if re.search(sign, remarks)), Refusal.SSH_BROKEN)


class TurnedAway(Exception):
    """One dial did not reach a bridge."""

    def __init__(self, kind: Refusal, remarks: str = "") -> None:
        self.kind = kind
        self.remarks = remarks
