"""Works out the rules that a command needs, which are also the ones that `always` stores."""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from farhand_server.permissions import programs, shell
from farhand_server.permissions.credentials import has_secret_name, is_credential
from farhand_server.permissions.places import is_closed, is_git_data, is_within, spell
from farhand_server.permissions.shell import Command, Script, Word

# Judging happens on the event loop. A command past these limits asks every time.
LONGEST_COMMAND = 8000
_MOST_LOOKUPS = 200
_LONGEST_EXACT_RULE = 200
_GLOB = re.compile(r"[*?\[]")


class _Ground:
    """Where a command's paths may lead, from any directory that it may have changed to."""

    def __init__(self, workspace: Path, commands: Sequence[Command]) -> None:
        self._workspace = workspace
        self._folders = [workspace]
        self._lookups = 0
        self.stays_inside = True
        for command in commands:
            for at, word in enumerate(command):
                if word.text in ("cd", "pushd"):
                    self._enter(command[at + 1 :])

    def _enter(self, arguments: Command) -> None:
        plain = len(arguments) == 1 and not re.search(r"\A-|[*?\[]", arguments[0].text)
        if plain and self.is_inside(arguments[0]):
            self._folders = list(dict.fromkeys(self._folders + self.paths(arguments[0])))
        else:
            self.stays_inside = False

    def paths(self, word: Word) -> list[Path]:
        self._lookups += len(self._folders)
        if self._lookups > _MOST_LOOKUPS:
            raise shell.TooInvolved
        return [Path(os.path.realpath(os.path.join(base, word.text))) for base in self._folders]

    def is_inside(self, word: Word) -> bool:
        """Whether the word surely names something in the workspace, and not in `.git`."""
        # Such a pattern can match `..` or `.git`.
        hidden_glob = re.search(r"(?:\A|/)\.[^/]*[*?\[]", word.text)
        if not word.known or hidden_glob or not (self.stays_inside or os.path.isabs(word.text)):
            return False
        return all(is_within(p, self._workspace) and not is_git_data(p) for p in self.paths(word))


def rules_for(command: str, workspace: Path, closed: Sequence[Path]) -> tuple[str, ...]:
    """The rules that together allow the command. None do if it must ask every time."""
    if len(command) > LONGEST_COMMAND or "\0" in command:
        return ()
    try:
        script = shell.parse(command)
        ground = _Ground(workspace, script.commands)
        if _is_final(script.commands, ground, workspace) or any(
            is_git_data(path) for word in script.written for path in ground.paths(word)
        ):
            return ()
        if rules := _broad_rules(script, ground, closed):
            return rules
        skimmed = shell.skim(command)
        if _is_final(skimmed, _Ground(workspace, skimmed), workspace):
            return ()
    except shell.TooInvolved:
        return ()
    return (_exact_rule(command),)


def names_a_secret(command: str, workspace: Path) -> bool:
    """Whether a word is one of the project's secret files, which the sandbox leaves readable."""
    words = set(re.split(r"""[\s;&|()<>=`'"\0]+""", command))
    named = (workspace / word for word in words if has_secret_name(os.path.basename(word)))
    return any(is_within(os.path.realpath(p), workspace) and os.path.isfile(p) for p in named)


def _is_final(commands: Sequence[Command], ground: _Ground, workspace: Path) -> bool:
    """Whether any of them cannot be undone. A wrapper may put the program anywhere in the words."""
    for command in commands:
        texts = [word.text for word in command]
        names = [os.path.basename(text) for text in texts]
        if "git" in names and programs.discards_git_work(texts[names.index("git") + 1 :]):
            return True
        if "rm" in names and programs.removes_trees(texts[names.index("rm") + 1 :]):
            targets = _operands(command[names.index("rm") :])
            if not targets or not all(
                ground.is_inside(word) and workspace not in ground.paths(word) for word in targets
            ):
                return True
        if names and names[0] in programs.CHANGES_FILES:
            touched = (path for word in _operands(command) for path in ground.paths(word))
            if any(map(is_git_data, touched)):
                return True
    return False


def _broad_rules(script: Script, ground: _Ground, closed: Sequence[Path]) -> tuple[str, ...]:
    """A rule for each part of the script, or none if some part is only safe as it stands."""
    if not script.understood or not ground.stays_inside:
        return ()
    rules = []
    for command in script.commands:
        job = _job(command, ground, closed)
        if not job:
            return ()
        rules.append(f"run {shlex.join(job)}")
    for assignment in script.assignments:
        if not assignment.known:
            return ()
        rules.append(f"set {assignment.text}")
    for target in script.written:
        if not target.known or _GLOB.search(target.text):
            return ()
        rules += [f"write {spell(path)}" for path in ground.paths(target)]
    if any(_is_guarded(word, ground, closed) for word in script.written + script.read):
        return ()
    return tuple(dict.fromkeys(rules))


def _job(command: Command, ground: _Ground, closed: Sequence[Path]) -> Sequence[str] | None:
    texts = [word.text for word in command]
    job = programs.job(texts)
    if not job or any(not word.known or _GLOB.search(word.text) for word in command[: len(job)]):
        return None
    if any(map(programs.reads_options_closely, job)) and not _has_known_options(command):
        return None
    if any(os.path.basename(word) in programs.CHANGES_FILES for word in job):
        # An option such as `-t/etc` or `--target-directory=..` carries a path of its own.
        carries_path = any(re.match(r"-.*[/=.~]", text) for text in texts)
        recursive = os.path.basename(job[-1]) == "rm" and programs.removes_trees(texts)
        if carries_path or recursive or not all(map(ground.is_inside, _operands(command))):
            return None
    if any(_is_guarded(word, ground, closed) for word in command[1:]):
        return None
    return job


def _has_known_options(command: Command) -> bool:
    """Whether no word can expand to an option. The message of `git commit -m "…"` cannot."""
    commits = [word.text for word in command[:2]] == ["git", "commit"]
    return commits or all(word.known for word in command)


def _is_guarded(word: Word, ground: _Ground, closed: Sequence[Path]) -> bool:
    value = Word(word.text.partition("=")[2]) if word.text.startswith("-") else word
    return any(is_closed(path, closed) or is_credential(path) for path in ground.paths(value))


def _operands(command: Command) -> list[Word]:
    return [word for word in command[1:] if not re.fullmatch(r"-[^/]*", word.text)]


def _exact_rule(command: str) -> str:
    if len(command) <= _LONGEST_EXACT_RULE and command.isprintable():
        return f"exact {command}"
    digest = hashlib.sha256(command.encode(errors="surrogatepass")).hexdigest()[:32]
    return f"exact-sha256 {digest} {spell(command[:60])}"
