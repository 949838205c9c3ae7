"""What one command may reach, and what an operating system's sandbox makes of that."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Protocol


class Mode(IntEnum):
    """Of two modes for one path, the higher holds."""

    WRITABLE = 0
    READ_ONLY = 1
    # Looks empty where it can, so that a program goes on as it would with no login.
    HIDDEN = 2
    # Fails to open, so that git does not take it for emptied or deleted.
    FORBIDDEN = 3


@dataclass(frozen=True)
class Bounds:
    """All is read-only but for `modes`, whose paths exist, are resolved and come parents first."""

    workspace: Path
    modes: dict[Path, Mode]
    # Folders that must keep their names, or what is protected below them could be swapped.
    pinned: frozenset[Path]
    # Protected names that are missing or are links, which a mount cannot hold.
    reserved: tuple[Path, ...]
    # What stands in for /tmp, if anything does.
    tmp: Path | None
    network: bool


@dataclass(frozen=True)
class Wrapper:
    """The words to put before a command. The caller passes on and closes the descriptors."""

    arguments: Sequence[str]
    descriptors: tuple[int, ...] = ()


class Mechanism(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def namespaces(self) -> bool:
        """Whether a command has a /tmp of its own, and its processes all end with its shell."""

    def wrap(self, bounds: Bounds) -> Wrapper: ...
