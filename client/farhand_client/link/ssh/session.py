"""What the road needs of either carrier: one command, running on the far machine."""

from collections.abc import Callable
from typing import Protocol

from farhand_relay.stream import Stream

# The status of a session whose connection failed, as ssh(1) has it.
SSH_FAILED = 255


class Session(Stream, Protocol):
    """The command's input and output."""

    @property
    def prompted(self) -> bool:
        """Whether logging in took the terminal."""

    def logged_in(self) -> None:
        """The far machine has spoken: leave the terminal alone from here on."""

    async def status(self) -> int:
        """Once the output has ended: the exit status, or SSH_FAILED, or minus a signal."""


class Remarks:
    """A session's standard error: shown while a person logs in, and kept to explain a failure."""

    _KEPT = 8192

    def __init__(self, show: Callable[[str], None] | None) -> None:
        self.show = show
        self.text = ""

    def add(self, data: bytes) -> None:
        text = data.decode(errors="replace")
        self.text = (self.text + text)[-self._KEPT :]
        if self.show and text.strip():
            self.show(text.rstrip())
