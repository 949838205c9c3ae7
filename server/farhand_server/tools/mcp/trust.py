"""What trusting a project's servers means: the content that the rule names, and the words shown."""

import hashlib
import itertools
import json
import os
import re
import shlex
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path

from farhand_server.permissions.places import is_within, spell
from farhand_server.settings.files import stamp
from farhand_server.tools.mcp.files import PROJECT_FILE, Entry
from farhand_server.tools.mcp.launch import REFERENCE, expand, with_places

_SCRIPT = re.compile(r"\.(?:[cm]?[jt]sx?|py|rb|php|pl|lua|go|jar|dll|exs?|(?:ba|z)?sh)\Z", re.I)
# These decide what code runs, so their values are shown. Any other may be a secret.
_STEERING = re.compile(
    r"\w*PATH|HOME|(?:BASH_)?ENV|(?:LD|DYLD|PYTHON|PERL|RUBY)\w*|\w*_(?:OPTIONS|OPTS|REGISTRY)",
    re.IGNORECASE,
)
_FOLDER_OPTIONS = ("--directory", "--project", "--prefix", "--cwd", "-C")
_LARGEST_HASHED = 1 << 20


@dataclass(frozen=True)
class Trust:
    rule: str
    entries: Sequence[Entry]
    # The workspace's own programs that the entries name.
    scripts: Sequence[str]

    def question(self, *, sandboxed: bool) -> str:
        lines = [f"Trust the MCP servers of this repository's {PROJECT_FILE}?"]
        for entry in self.entries:
            lines += _described(entry)
        if any(entry.transport == "stdio" for entry in self.entries):
            lines.append(
                "Commands run in the sandbox, with the network."
                if sandboxed
                else "Commands run with no sandbox, and can do all that you can."
            )
        watched = ", ".join([PROJECT_FILE, *map(spell, self.scripts)])
        return "\n".join([*lines, f"A change to {watched} asks again."])


def trust_of(entries: Sequence[Entry], workspace: Path, variables: Mapping[str, str]) -> Trust:
    known = with_places(variables, workspace)
    scripts = {path: _content(path, stamp(path)) for e in entries for path in _scripts(e, known)}
    names = [os.path.relpath(path, workspace) for path in scripts]
    content = json.dumps([list(map(astuple, entries)), names, list(scripts.values())])
    digest = hashlib.sha256(content.encode()).hexdigest()
    return Trust(f"trust {PROJECT_FILE} {digest}", entries, names)


def runs_the_workspace(expanded: Entry, workspace: Path) -> bool:
    """Whether a server of the user's own plainly runs code that the model can change."""
    pairs = itertools.pairwise(part for word in expanded.words for part in word.split("=", 1))
    folders = [".", *(after for before, after in pairs if before in _FOLDER_OPTIONS)]
    places = (os.path.realpath(os.path.join(expanded.folder, folder)) for folder in folders)
    return any(is_within(place, workspace) for place in places) or any(
        _scripts(expanded, with_places({}, workspace))
    )


def _scripts(entry: Entry, known: Mapping[str, str]) -> Iterator[Path]:
    """A file of data, such as a database, may change without a new question."""
    workspace = known["workspaceFolder"]
    for word in entry.words if entry.transport == "stdio" else ():
        try:
            folder, named = expand(entry.folder, known), expand(word, known)
            path = os.path.normpath(os.path.join(workspace, folder, named))
            is_inside = any(is_within(each, workspace) for each in (path, os.path.realpath(path)))
            mode = os.stat(path).st_mode if is_inside else 0
        except (KeyError, OSError):
            continue
        if stat.S_ISREG(mode) and (mode & 0o111 or _SCRIPT.search(path)):
            yield Path(path)


@lru_cache(256)
def _content(path: Path, version: tuple[int, int, int] | None) -> str:
    """A large program is known by its inode and change time, which no command can set."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read(_LARGEST_HASHED + 1) or b""
    except OSError:
        return ""
    return repr(version) if len(data) > _LARGEST_HASHED else hashlib.sha256(data).hexdigest()


def _described(entry: Entry) -> Iterator[str]:
    if entry.transport == "stdio":
        folder = entry.folder and f" (in {spell(entry.folder)})"
        yield f"{entry.name} runs: {spell(shlex.join(entry.words))}{folder}"
    else:
        yield f"{entry.name} connects to: {spell(entry.words[0])}"
    for name, value in entry.pairs:
        named = " ".join(f"${{{found[1]}}}" for found in REFERENCE.finditer(value))
        shown = spell(value) if _STEERING.fullmatch(name) else named or "(not shown)"
        yield f"  with {name}: {shown}"
