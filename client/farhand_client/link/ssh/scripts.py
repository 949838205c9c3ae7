"""The commands that the far shell is given."""

import re
from pathlib import Path


def one_line_script(name: str) -> str:
    lines = map(str.strip, Path(__file__).with_name(name).read_text().splitlines())
    return " ".join(line for line in lines if line and not line.startswith("#"))


def bridge_command(remote_command: str, nonce: str, least: str, *, first: bool) -> str:
    """Run `remote_command`, or else the first `farhand` found that is no older than `least`."""
    dial = "first" if first else "again"
    if remote_command:
        return f"{remote_command.rstrip()} bridge {nonce} dial={dial}"
    return f"exec /bin/sh -c '{one_line_script('find.sh')}' sh {nonce} {_word(least)} {dial}"


def find_again(least: str) -> str:
    """For a far shell that is waiting."""
    return f"fh_find {_word(least)}"


def _word(version: str) -> str:
    """A version may be the far machine's own word, and must stay a word in any shell."""
    return re.sub(r"[^0-9A-Za-z.]", ".", version) or "0"
