"""Deny rules: how they are typed, and which paths they cover."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from farhand_server.permissions import globs
from farhand_server.permissions.access import Use
from farhand_server.permissions.places import is_within

_RULE = re.compile(r"\s*([a-z-]+)(?:\s*:\s*|\s+|\Z)(.*?)\s*", re.IGNORECASE | re.DOTALL)
_VERBS = {"read-under": "read", "edit": "write", "write-under": "write", "exact": "run"}
_GLOB = re.compile(r"[*?\[{]")
_LONGEST_RULE = 1000


@dataclass(frozen=True)
class CommandRule:
    text: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class NameRule:
    text: str
    verb: str
    # In lower case, with `*` for any text.
    pattern: str


@dataclass(frozen=True)
class PathRule:
    """Covers what it names and all below that. Letter case is ignored, as macOS ignores it."""

    text: str
    # What may not be read may not be written either.
    reading: bool
    # The part that has no wildcard, which may be a link.
    place: Path
    # Whether the rule names `place` itself, and not only some things below it.
    whole: bool
    base: str
    matches: Callable[[str], bool] | None
    # Its whole path, wildcards and all. Empty for a lone name.
    parts: tuple[str, ...]

    def covers(self, path: str, place: str) -> bool:
        if self.whole and is_within(path, place):
            return True
        base = self.base if self.whole else place
        if self.matches is None or not path.startswith(f"{base.rstrip('/')}/"):
            return False
        return self.matches(path[len(base) :].lstrip("/"))


class Denials:
    """The rules for one workspace, with their links resolved as of now."""

    def __init__(self, texts: tuple[str, ...], workspace: Path) -> None:
        self.texts = texts
        rules = [_parse(text, workspace) for text in texts if not check_rule(text)]
        self.commands = [rule for rule in rules if isinstance(rule, CommandRule)]
        self.names = [rule for rule in rules if isinstance(rule, NameRule)]
        self.paths = [(r, os.path.realpath(r.place)) for r in rules if isinstance(r, PathRule)]

    @property
    def places(self) -> list[Path]:
        """What the rules name outright."""
        return [Path(place) for rule, place in self.paths if rule.whole]

    def against_use(self, use: Use) -> str:
        """A site's rule covers its subdomains and ports, and a server's covers its tools."""
        name = use.name.casefold()
        for rule in self.names:
            wider = ("{}", "*.{}", "{}:*", "*.{}:*") if rule.verb == "fetch" else ("{}", "{}__*")
            pattern = rule.pattern.replace("[", "[[]")
            if rule.verb == use.verb and any(fnmatchcase(name, w.format(pattern)) for w in wider):
                return rule.text
        return ""

    def against(self, path: Path | str, *, writing: bool) -> str:
        """The rule that denies this resolved path, or ""."""
        for rule, place in self.paths:
            if (writing or rule.reading) and rule.covers(str(path).casefold(), place.casefold()):
                return rule.text
        return ""


def check_rule(text: str) -> str:
    """The mistake in a typed deny rule, or ""."""
    try:
        _parse(text, Path("/"))
    except ValueError as mistake:
        return str(mistake)
    return ""


def in_a_worktree(texts: tuple[str, ...], project: Path, top: Path) -> tuple[str, ...]:
    """The rules, and those that name files of the repository `top` again for a copy of it."""
    more = []
    for rule in (_parse(text, project) for text in texts if not check_rule(text)):
        if isinstance(rule, PathRule) and rule.parts:
            lead = [*takewhile(lambda part: part != "**", rule.parts[: len(top.parts)])]
            pairs = zip(map(str.casefold, top.parts), map(str.casefold, lead), strict=False)
            if all(name == part or fnmatchcase(name, part) for name, part in pairs):
                rest = "/".join(rule.parts[len(lead) :])
                more.append(f"{'read' if rule.reading else 'write'} ./{rest}")
    return (*texts, *more)


@lru_cache(maxsize=1024)
def _parse(text: str, workspace: Path) -> CommandRule | NameRule | PathRule:
    if len(text) > _LONGEST_RULE or not text.strip().replace("\t", " ").isprintable():
        raise ValueError(f"A rule is one line of at most {_LONGEST_RULE:,} characters.")
    found = _RULE.fullmatch(text)
    verb = _VERBS.get(found[1].lower(), found[1].lower()) if found else ""
    if not found or verb not in ("run", "read", "write", "fetch", "tool"):
        raise ValueError(
            'A rule starts with run, read, write, fetch or tool, as in "run git push".'
        )
    subject = re.sub(r"""\A(["'])([^"']*)\1\Z""", r"\2", found[2]).strip()
    if not subject:
        raise ValueError(f"The rule does not say what to {verb}.")
    if verb in ("fetch", "tool"):
        named = re.sub(r"\A\w+://|/\Z", "", subject).lower()
        if re.search(r"[\s/]", named):
            raise ValueError('The rule names one site or tool, as in "fetch example.org".')
        return NameRule(text, verb, _as_sent(named) if verb == "fetch" else named)
    if verb == "run":
        return CommandRule(text, _words(subject))
    return _path_rule(text, verb == "read", subject, workspace)


def _as_sent(site: str) -> str:
    """As a URL has it: in ASCII, with no last dot."""
    from yarl import URL

    labels = site.removesuffix(".").split(".")
    return ".".join(x if x.isascii() else URL.build(host=x).raw_host or x for x in labels)


def _words(command: str) -> tuple[str, ...]:
    try:
        words = shlex.split(re.sub(r"(?<=\S)(?::|\s+)\*\Z", "", command))
    except ValueError:
        raise ValueError("The rule has a quote that is not closed.") from None
    if not words or any(re.fullmatch(r"[|&;]+", word) or word.endswith(";") for word in words):
        raise ValueError("A rule names one command. Make a rule for each.")
    return tuple(words)


def _path_rule(text: str, reading: bool, typed: str, workspace: Path) -> PathRule:
    if typed.startswith("!"):
        raise ValueError("A deny rule cannot make an exception with !.")
    named = re.sub(r"(?<=.)(?:/\*{0,2})+\Z", "", os.path.expanduser(typed))
    # As in .gitignore, a lone name counts at any depth.
    anywhere = "/" not in typed.rstrip("/") and named not in (".", "..") and "/" not in named
    parts = Path(named).parts
    plain = next((n for n, part in enumerate(parts) if _GLOB.search(part)), len(parts))
    place = workspace.joinpath(*parts[:plain])
    pattern = f"**/{named}" if anywhere else "/".join(parts[plain:])
    matches = globs.matcher(f"./{pattern}/".casefold()) if pattern else None
    # A name such as `[id]` may be meant as it stands.
    if matches and not anywhere and not re.search(r"[*?{]", pattern):
        place, plain, matches = workspace / named, len(parts), None
    path = () if anywhere else Path(os.path.normpath(workspace / named)).parts
    base = str(workspace).casefold()
    return PathRule(text, reading, place, plain == len(parts), base, matches, path)
