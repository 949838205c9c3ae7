"""Finds in a command line what the review gate refuses, before any of it runs."""

import os
import re
from pathlib import Path

from farhand_server.permissions.denied_commands import Parts

_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_WITH_A_MESSAGE = re.compile(r"-[a-z]*[mF]|--message|--file")
_UNHOOKING = re.compile(r"\bGIT_CONFIG_(COUNT|PARAMETERS|KEY_\d+|VALUE_\d+)\b")
_SKIPPING = "skipping git's hooks"


def refused(command: str, workspace: Path) -> str:
    """What it would do, as "amending", or "" if it may run."""
    lines = [[word.text for word in each] for each in Parts(command, workspace).commands]
    gits = [line[1:] for line in lines if os.path.basename(line[0]) == "git"]
    is_bare = any(line[:2] in (["env", "-i"], ["env", "-"]) for line in lines)
    for words in gits:
        at = 0
        while at < len(words) and words[at].startswith("-"):
            at += 2 if words[at] in _WITH_A_VALUE else 1
        verb, *rest = words[at:] or [""]
        if found := _refused(verb, rest):
            return found
        is_unhooked = any("core.hookspath=" in word.lower() for word in words[:at])
        if verb in ("commit", "push", "merge", "cherry-pick", "revert", "am", "update-ref") and (
            is_unhooked or is_bare or _UNHOOKING.search(command)
        ):
            return _SKIPPING
    return ""


def _refused(verb: str, words: list[str]) -> str:
    words = words[: words.index("--")] if "--" in words and verb == "commit" else words
    given = [
        w
        for before, w in zip(["", *words], words, strict=False)
        if not _WITH_A_MESSAGE.fullmatch(before)
    ]

    def has(option: str, shortest: int) -> bool:
        """Git takes any beginning of a long option that is unambiguous."""
        return any(len(word) >= shortest and option.startswith(word) for word in given)

    def has_letter(pattern: str) -> bool:
        return any(re.match(pattern, word) for word in given)

    if verb == "rebase" and not {"--abort", "--quit"} & {*given}:
        return "rebasing"
    if verb == "stash" and given[:1] not in (["list"], ["show"]):
        return "stashing"
    # Git would have thrown the files away by the time that a hook could refuse.
    if verb == "reset" and has("--hard", 4) and has_letter(r"(HEAD|@)[~^](?!0|\{)"):
        return "taking commits off a branch"
    if verb == "commit" and has("--amend", 4):
        return "amending"
    if verb == "push" and (has("--mirror", 3) or has_letter(r"--force|-[a-np-z]*f|\+")):
        return "a forced push"
    if verb in ("commit", "push", "merge", "pull") and has("--no-verify", 9):
        return _SKIPPING
    return _SKIPPING if verb == "commit" and has_letter(r"-[aeiopqsvz]*n") else ""
