"""Decides whether an access goes ahead, waits for a person, or is refused."""

from dataclasses import dataclass
from pathlib import Path

from farhand_server.permissions.access import Access, Read, Run, Write
from farhand_server.permissions.credentials import is_credential, is_login_store
from farhand_server.permissions.places import (
    is_closed,
    is_git_data,
    is_in_bare_repository,
    is_within,
    spell,
)


@dataclass(frozen=True)
class Scope:
    """What one conversation may reach. Every path is absolute and resolved."""

    workspace: Path
    closed: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    rules: frozenset[str] = frozenset()
    yolo: bool = False


@dataclass(frozen=True)
class Allow:
    """Go ahead."""


@dataclass(frozen=True)
class Ask:
    """Put `text` to a person. The answer `always` stores `rules`, and needs some to be offered."""

    text: str
    rules: tuple[str, ...]


@dataclass(frozen=True)
class Refuse:
    """No answer can allow it. The reason is for the model."""

    reason: str


def judge(access: Access, scope: Scope) -> Allow | Ask | Refuse:
    if isinstance(access, Run):
        return Allow() if scope.yolo else _judge_command(access.command, scope)
    path = access.path
    if is_closed(path, scope.closed):
        return Refuse(f"{spell(path)} is Farhand's own data, which the file tools never open.")
    if is_login_store(path):
        return Refuse(
            f"{spell(path)} holds credentials, which the file tools never open. "
            "Ask the user for what you need."
        )
    if scope.yolo or (isinstance(access, Read) and path in scope.readable):
        return Allow()
    return _judge_path(access, scope)


def _judge_path(access: Read | Write, scope: Scope) -> Allow | Ask:
    path = access.path
    writes = isinstance(access, Write)
    if writes and (is_git_data(path) or is_in_bare_repository(path)):
        return Ask(f"Write to git's own files?\n{spell(path)}", ())
    secret = is_credential(path)
    if not secret and is_within(path, scope.workspace):
        return Allow()

    verb = "write" if writes else "read"
    rule = f"{verb} {spell(path)}"
    covering = {rule, f"write {spell(path)}"}
    if not writes and not secret:
        covering.update(f"read-under {spell(folder)}" for folder in (path, *path.parents))
        # A look at the home or the root is no reason to open everything below it.
        if path.is_dir() and not is_within(Path.home().resolve(), path):
            rule = f"read-under {spell(path)}"
    if covering & scope.rules:
        return Allow()
    what = "a file that may hold secrets" if secret else "outside the workspace"
    return Ask(f"{verb.title()} {what}?\n{spell(path)}", (rule,))


def _judge_command(command: str, scope: Scope) -> Allow | Ask:
    # The shell parser is loaded only once there is a command to judge.
    from farhand_server.permissions.rules import rules_for

    needed = rules_for(command, scope.workspace, scope.closed)
    if needed and scope.rules.issuperset(needed):
        return Allow()
    return Ask(f"Run this command?\n{command}", needed)
