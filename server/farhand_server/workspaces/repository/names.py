"""File names, between git's bytes and text for people."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePosixPath


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def joined(records: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{record}\0" for record in records))


def spelt(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def unspelt(text: str) -> str:
    escape = rb"\\x([89a-f][0-9a-f])"
    return os.fsdecode(re.sub(escape, lambda m: bytes([int(m[1], 16)]), os.fsencode(text)))


def listed(paths: Iterable[str], most: int = 5) -> str:
    names = sorted(map(spelt, paths))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def folders_of(path: str) -> list[str]:
    """From the innermost, without the top."""
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]
