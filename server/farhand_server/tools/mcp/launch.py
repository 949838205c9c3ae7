"""Turns a server's entry into just what to run or reach, and knows which parts are secret."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from farhand_server.errors import Invalid
from farhand_server.permissions.places import is_within
from farhand_server.permissions.sandbox import Cell
from farhand_server.tools.mcp.files import Entry

# `${env:NAME}` is how Cursor and VS Code write it.
REFERENCE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?\}", re.ASCII)
_SECRET_NAME = re.compile(
    r"key|token|secret|pass|auth(?!or(?!i))|credential|cookie|(?<![a-z])pat$", re.I
)
# As in PROJECT_KEY=BACKEND, MAX_TOKENS=100000 or KEY_FILE=/etc/key. Results may well hold these.
_ORDINARY = re.compile(r"[A-Za-z][a-z]{,14}|[A-Z]{,15}|\d{,9}|~?(?:/[\w.-]+){2,}")
# As in `--api-key VALUE`, `-e TOKEN=VALUE` or `--header "Authorization: VALUE"`.
_NAMED_IN_WORDS = re.compile(r"^(?:(--[\w-]+)[\n=]|([\w-]+)(?:=|: ?))(?!-)(.+)", re.MULTILINE)
_SECRET_IN_URL = re.compile(r"(?<=://)[^/\s:@]*:([^/\s@]+)@|[?&][\w.-]+=([^&\s]{16,})")
# A shorter value may well be a common word.
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Launch:
    """Equal launches share one running server."""

    entry: Entry = field(repr=False)
    workspace: Path
    # A project's server has the rule that trusts it, and any sandbox has its bounds.
    trust: str = ""
    bounds: tuple[tuple[Path, ...], tuple[str, ...]] | None = None
    cell: Cell | None = field(default=None, compare=False)
    inherited: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    secrets: tuple[str, ...] = field(default=(), compare=False, repr=False)
    # All that came from a variable, the environment or a header, whatever its name.
    private: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def without_secrets(self, text: str) -> str:
        return _without(self.secrets, text)

    def without_private(self, text: str) -> str:
        return _without(self.private, text)


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Raises KeyError with the name of a variable that is neither set nor has a default."""

    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        return variables[name] if default is None else variables.get(name) or default

    return REFERENCE.sub(value, text)


def with_places(variables: Mapping[str, str], workspace: Path) -> dict[str, str]:
    places = dict.fromkeys(("workspaceFolder", "CLAUDE_PROJECT_DIR"), str(workspace))
    return {**variables, **places, "userHome": str(Path.home())}


def launch_of(
    entry: Entry,
    workspace: Path,
    named: Mapping[str, str],
    inherited: Mapping[str, str],
    trust: str,
) -> Launch:
    """`named` has the variables that the entry may name. Raises Invalid.

    The user's own server runs outside the sandbox, so it neither starts in the workspace nor finds
    programs there: `npx` and `python -m` would run what the model had put in their way.
    """
    known = with_places(named, workspace)
    try:
        words = tuple(expand(word, known) for word in entry.words)
        pairs = tuple((name, expand(value, known)) for name, value in entry.pairs)
        folder = os.path.expanduser(expand(entry.folder, known))
    except KeyError as error:
        note = " A project's file is given no provider's key." if trust else ""
        raise Invalid(f"needs the variable {error.args[0]}, which is not set.{note}") from None
    if entry.transport == "stdio":
        words = tuple(os.path.expanduser(w) if w.startswith("~/") else w for w in words)
    else:
        pairs = tuple((name, value.strip()) for name, value in pairs)
        _check_request(words[0], [value for _, value in pairs])
    if not trust:
        inherited = _away_from(workspace, inherited)
    start = (workspace if trust else Path.home()) / folder

    used = ((name, named.get(name, "")) for name in _references(entry))
    values = [*pairs, *used]
    options = _NAMED_IN_WORDS.findall("\n".join(words))
    # An option's value may be such a pair in its turn.
    options += _NAMED_IN_WORDS.findall("\n".join(value for *_, value in options))
    given = [*values, *((option or name, value) for option, name, value in options)]
    secrets = [value for name, value in given if _SECRET_NAME.search(name)]
    secrets += [value.partition(" ")[2] for value in secrets]  # After "Bearer".
    for text in (*words, *(value for _, value in pairs)):
        secrets += (found[1] or found[2] for found in _SECRET_IN_URL.finditer(text))
    return Launch(
        replace(entry, words=words, pairs=pairs, folder=str(start)),
        workspace,
        trust,
        inherited=inherited,
        secrets=_longest_first([each for each in secrets if not _ORDINARY.fullmatch(each)]),
        private=_longest_first([*secrets, *(v for name, v in values if name != "HOME")]),
    )


def _references(entry: Entry) -> set[str]:
    texts = (*entry.words, *(value for _, value in entry.pairs), entry.folder)
    return {found[1] for text in texts for found in REFERENCE.finditer(text)}


def briefly(entry: Entry) -> str:
    """The program or the host alone, as arguments and paths can hold keys."""
    if entry.transport == "stdio":
        return shlex.quote(entry.words[0]) + " …" * (len(entry.words) > 1)
    return re.sub(r"\A(\w+://)?(?:[^/]*@)?([^/?#]*).*", r"\1\2", entry.words[0], flags=re.DOTALL)


def _away_from(workspace: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Without what leads into the workspace, as an active virtual environment's variables do."""
    kept = dict(variables)
    for name, value in variables.items():
        if str(workspace) in value and name != "HOME":
            parts = [part for part in value.split(":") if not is_within(part, workspace)]
            kept[name] = ":".join(parts)
            if not parts:
                del kept[name]
    return kept


def _check_request(url: str, headers: list[str]) -> None:
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or not url.isprintable():
        raise Invalid('has a "url" that is not one such as https://example.org/mcp.')
    if not all(value.isascii() and value.isprintable() for value in headers):
        raise Invalid("has a header that is not one line of ASCII.")


def _longest_first(values: list[str]) -> tuple[str, ...]:
    kept = {value for value in values if len(value) >= _SHORTEST_SECRET}
    return tuple(sorted(kept, key=len, reverse=True))


def _without(values: tuple[str, ...], text: str) -> str:
    for value in values:
        text = text.replace(value, "[removed]")
    return text
