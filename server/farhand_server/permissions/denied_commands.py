"""Finds the deny rule that a command breaks, through wrappers such as `sudo` and `sh -c`."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from farhand_server.permissions import programs, shell
from farhand_server.permissions.deny import Denials
from farhand_server.permissions.places import is_within
from farhand_server.permissions.shell import Command, Word

_DEEPEST = 4
_MOST_LOOKUPS = 3000
_MOST_FOLDERS = 8
_KEYWORDS = frozenset(("!", "{", "if", "then", "elif", "else", "while", "until", "do"))
_ASSIGNMENT = re.compile(r"\w+=")
_REDIRECTION = re.compile(r"""([<>])[>|&]?[ \t]*["']?([^\s;&|()<>"']+)""")


class Parts:
    """Every command that a line may run, and the files that it redirects."""

    def __init__(self, text: str, workspace: Path) -> None:
        self.commands: list[Command] = []
        self._read: list[Word] = []
        self._written: list[Word] = []
        self._folders = [str(workspace)]
        self._lookups = 0
        self._add(text.replace("\0", ""), 0)

    def _add(self, text: str, depth: int) -> None:
        try:
            script = shell.parse(text)
        except shell.TooInvolved:
            script = shell.Script((), (), (), (), understood=False)
        commands = [command for command in script.commands if command]
        self._read += script.read
        self._written += script.written
        has_shell = any(programs.is_shell(c[0].text) for c in commands)
        # A shell may be handed its commands by a pipe or a here-document.
        if not script.understood or depth == _DEEPEST or (has_shell and "<<" in text):
            commands += filter(None, map(_without_preamble, shell.skim(text)))
            for arrow, target in _REDIRECTION.findall(text):
                (self._read if arrow == "<" else self._written).append(Word(target))
        for command in dict.fromkeys(commands):
            self.commands.append(command)
            wraps = programs.may_run_its_arguments([word.text for word in command])
            if wraps:
                self.commands += (command[at:] for at in range(1, min(len(command), 40)))
            if depth < _DEEPEST and (wraps or (has_shell and _name(command) in ("echo", "printf"))):
                for word in command[1:]:
                    if re.search(r"[\s;&|<>]", word.text):
                        self._add(word.text, depth + 1)

    def paths(self) -> Iterator[tuple[str, bool]]:
        """Each resolved path that is named, and whether it is written. Raises TooInvolved."""
        named = [(word, False) for word in self._read] + [(word, True) for word in self._written]
        for command in self.commands:
            if _name(command) in ("cd", "pushd") and command[1:]:
                entered = filter(os.path.isdir, self._resolve(command[-1]))
                self._folders = list(dict.fromkeys([*self._folders, *entered]))[:_MOST_FOLDERS]
            named += _files(command)
        for word, writing in dict.fromkeys(named):
            for path in self._resolve(word):
                if writing or os.path.lexists(path):
                    yield path, writing

    def _resolve(self, word: Word) -> list[str]:
        text = re.sub(r"\A\$(?:HOME\b|\{HOME\})", "~", word.text)
        text = os.path.expanduser(re.sub(r"\A\$(?:PWD\b|\{PWD\})", ".", text))
        found = [os.path.join(folder, text) for folder in self._folders]
        # Wildcards over several levels could take any time to expand.
        if sum(map(glob.has_magic, text.split("/"))) == 1:
            for folder in self._folders:
                found += (
                    os.path.join(folder, p) for p in islice(glob.iglob(text, root_dir=folder), 200)
                )
        self._lookups += len(found)
        if self._lookups > _MOST_LOOKUPS:
            raise shell.TooInvolved
        return [os.path.realpath(path) for path in found if len(path) < 4096]


def broken_rule(command: str, denials: Denials, workspace: Path) -> str:
    """The rule, or "" for none. Raises TooInvolved."""
    parts = Parts(command, workspace)
    for rule in denials.commands:
        if any(_runs(found, rule.words) for found in parts.commands):
            return rule.text
    if not denials.paths:
        return ""
    removes = any(_name(found) in ("rm", "mv") for found in parts.commands)
    for path, writing in parts.paths():
        if text := denials.against(path, writing=writing):
            return text
        if writing and removes and path != str(workspace):
            for place in denials.places:
                if is_within(place, path) and place.exists():
                    return denials.against(place, writing=True)
    return ""


def _runs(command: Command, rule: Sequence[str]) -> bool:
    """Whether the command has the rule's program and leading operands, and its options."""
    operands = [word for word in rule[1:] if not word.startswith("-")]
    program = os.path.basename(rule[0]).casefold()
    is_variable = not command[0].known and bool(operands)
    if not is_variable and not fnmatchcase(_name(command).casefold(), program):
        return False
    options = [word.text for word in command[1:] if word.text.startswith("-")]
    if not all(_has_option(options, word) for word in rule[1:] if word.startswith("-")):
        return False
    may_be_value = False
    for word in command[1:]:
        if not operands:
            break
        if word.text.startswith(("-", "+")):
            may_be_value = "=" not in word.text
            continue
        could_be = not (word.known or is_variable or may_be_value)
        if could_be or fnmatchcase(os.path.normpath(word.text), os.path.normpath(operands[0])):
            del operands[0]
        elif not may_be_value:
            return False
        may_be_value = False
    return not operands


def _has_option(options: Sequence[str], wanted: str) -> bool:
    letters = "".join(option for option in options if not option.startswith("--"))
    if not wanted.startswith("--") and set(wanted) <= set(letters):
        return True
    if wanted == "--force" and "f" in letters:
        return True
    return any(option.startswith(wanted) or fnmatchcase(option, wanted) for option in options)


def _files(command: Command) -> list[tuple[Word, bool]]:
    name = _name(command)
    if name == "git" and command[1:] and _name(command[1:]) in ("rm", "mv"):
        return _files(command[1:])
    if name in ("echo", "printf"):
        return []
    operands = [word for word in command[1:] if not word.text.startswith("-")]
    options = [word.text for word in command[1:] if word.text.startswith("-")]
    if name in ("grep", "rg") and not any(re.match(r"-\w*[ef]|--(?:reg|file)", o) for o in options):
        operands = operands[1:]
    in_place = name in ("sed", "perl") and any(re.match(r"-\w*i|--in-place", o) for o in options)
    written = operands if name in programs.CHANGES_FILES or in_place else []
    if name in ("cp", "install", "ln"):
        written = written[-1:]
    found = [(word, False) for word in operands] + [(word, True) for word in written]
    for word in command[1:]:
        key, _, value = word.text.partition("=")
        if value:
            found.append((Word(value), key in ("of", "--output", "--target-directory")))
    return found


def _without_preamble(command: Command) -> Command:
    for at, word in enumerate(command):
        if word.text not in _KEYWORDS and not _ASSIGNMENT.match(word.text):
            return command[at:]
    return ()


def _name(command: Command) -> str:
    return os.path.basename(command[0].text)
