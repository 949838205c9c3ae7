"""Reads local paths as people type them and as terminals drop them."""

import os
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

_LONGEST_DROP = 16_384


def split_paths(text: str) -> list[Path]:
    """Paths that are quoted, escaped or file:// URLs; or one whose spaces were left bare."""
    whole = _path(text.strip())
    if os.path.isfile(whole):
        return [whole]
    lines = [_path(line.strip()) for line in text.strip().split("\n")]
    if all(map(os.path.isfile, lines)):
        return lines
    try:
        return [_path(word) for word in shlex.split(text)]
    except ValueError:
        return [whole]


def dropped_files(pasted: str) -> list[Path]:
    """The files that a paste names, if it is nothing but whole paths of files that exist."""
    if len(pasted) > _LONGEST_DROP:
        return []
    paths = split_paths(pasted)
    return paths if all(path.is_absolute() and os.path.isfile(path) for path in paths) else []


def unquoted(text: str) -> str:
    """One path, on any machine, without the quoting that a shell would remove."""
    try:
        words = shlex.split(text)
    except ValueError:
        return text
    return words[0] if len(words) == 1 else text


def _path(word: str) -> Path:
    if word.startswith(("file:///", "file://localhost/")):
        return Path(unquote(urlsplit(word).path, errors="surrogateescape"))
    return Path(word if "\0" in word else os.path.expanduser(word))
