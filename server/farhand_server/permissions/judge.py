"""Decides whether an access goes ahead, waits for a person, or is refused."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from farhand_proto.words import clipped
from farhand_server.permissions import gitfiles
from farhand_server.permissions.access import Access, Consent, Harmless, Read, Run, Use, Write
from farhand_server.permissions.credentials import is_credential, is_login_store
from farhand_server.permissions.deny import Denials, check_rule
from farhand_server.permissions.places import (
    is_closed,
    is_git_data,
    is_in_bare_repository,
    is_within,
    spell,
)
from farhand_server.settings.files import PROJECT_FOLDER

__all__ = ["Allow", "Ask", "Refuse", "Scope", "check_rule", "judge"]

_LONGEST_REASON = 200
_LOST_DENIALS = "A settings file is broken, and the user must mend it first. They have been told."
_NO_CONSENT = "This needs consent, and this turn asks no questions. Tell the user what to do."


@dataclass(frozen=True)
class Scope:
    """What one conversation may reach. Every path is absolute and resolved."""

    workspace: Path
    closed: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    rules: frozenset[str] = frozenset()
    yolo: bool = False
    sandboxed: bool = False
    denied: tuple[str, ...] = ()
    # Folders that commands may write beside the workspace, and so the file tools too.
    writable: tuple[Path, ...] = ()
    # What otherwise goes ahead in the workspace, and in the sandbox, asks too.
    edits_ask: bool = False
    commands_ask: bool = False
    # A settings file is broken where it may have had rules that deny.
    lost_denials: bool = False
    # The turn may change no file.
    read_only: bool = False
    # The command is the project's set-up, which this rule lets have the network.
    setup_rule: str = ""
    # The workspace is a worktree of this project, which may be read and never changed.
    checkout: Path | None = None
    # The review gate is on.
    gated: bool = False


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
    if isinstance(access, Harmless):
        return Allow()
    if isinstance(access, Consent):
        return Refuse(_NO_CONSENT) if scope.yolo else Ask(access.question, ())
    if scope.lost_denials:
        return Refuse(_LOST_DENIALS)
    if scope.denied and (refusal := _deny(access, scope)):
        return refusal
    if scope.denied and scope.checkout:
        there = replace(scope, workspace=scope.checkout)
        if refusal := _deny(access, there):
            return refusal
    if scope.read_only and _may_write(access, scope):
        return Refuse("You may only read in this turn.")
    if isinstance(access, Use):
        return _judge_use(access, scope)
    if isinstance(access, Run):
        if scope.gated and (refusal := _hold_to_gate(access, scope)):
            return refusal
        return Allow() if scope.yolo else _judge_command(access, scope)
    path = access.path
    if is_closed(path, scope.closed):
        return Refuse(f"{spell(path)} is Farhand's own data, which the file tools never open.")
    if is_login_store(path):
        return Refuse(
            f"{spell(path)} holds credentials, which the file tools never open. "
            "Ask the user for what you need."
        )
    if isinstance(access, Write) and _is_in_checkout(path, scope):
        return Refuse(
            f"{spell(path)} is in the user's own checkout, which you cannot change. "
            f"Work in your worktree, {spell(scope.workspace)}."
        )
    if scope.yolo or (isinstance(access, Read) and path in scope.readable):
        return Allow()
    return _judge_path(access, scope)


def _hold_to_gate(run: Run, scope: Scope) -> Refuse | None:
    from farhand_server.permissions.gate.commands import refused

    if what := refused(run.command, scope.workspace):
        return Refuse(f"The review gate refuses {what}. Make a new, reviewed commit.")
    return None


def _is_in_checkout(path: Path, scope: Scope) -> bool:
    is_own = any(is_within(path, own) for own in (scope.workspace, *scope.writable[:1]))
    return scope.checkout is not None and not is_own and is_closed(path, [scope.checkout])


def _may_write(access: Read | Write | Run | Use, scope: Scope) -> bool:
    is_loose = isinstance(access, Run) and (access.reach == "full" or not scope.sandboxed)
    return is_loose or isinstance(access, Write)


def _deny(access: Read | Write | Run | Use, scope: Scope) -> Refuse | None:
    for text in scope.denied:
        if mistake := check_rule(text):
            return Refuse(f'The user must first fix the deny rule "{spell(text)}". {mistake}')
    denials = Denials(scope.denied, scope.workspace)
    if isinstance(access, Run):
        # The shell parser is loaded only once there is a command to judge.
        from farhand_server.permissions.denied_commands import broken_rule
        from farhand_server.permissions.shell import TooInvolved

        try:
            rule = broken_rule(access.command, denials, scope.workspace)
        except TooInvolved:
            return Refuse("The command is too large to check against the deny rules. Split it up.")
    elif isinstance(access, Use):
        rule = denials.against_use(access)
    else:
        rule = denials.against(access.path, writing=isinstance(access, Write))
    if not rule:
        return None
    return Refuse(f'The user\'s rule "{rule}" denies this. Do not look for another way to do it.')


def _judge_use(use: Use, scope: Scope) -> Allow | Ask | Refuse:
    rule = f"{'fetch-private' if use.unasked else use.verb} {use.name}"
    if rule in scope.rules:
        return Allow()
    if scope.yolo:
        return Refuse(use.unasked) if use.unasked else Allow()
    return Ask(use.question, (rule,))


def _judge_path(access: Read | Write, scope: Scope) -> Allow | Ask:
    path = access.path
    writes = isinstance(access, Write)
    if writes and (is_git_data(path) or is_in_bare_repository(path) or _steers_git(path, scope)):
        return Ask(f"Write to git's own files?\n{spell(path)}", ())
    if writes and _is_project_setting(path, scope):
        return Ask(f"Write to Farhand's settings for the project?\n{spell(path)}", ())
    secret = is_credential(path)
    inside = any(is_within(path, folder) for folder in (scope.workspace, *scope.writable))
    inside = inside or _is_in_checkout(path, scope)
    if inside and not secret and not (writes and scope.edits_ask):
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
    what = "this file" if inside and not secret else what
    return Ask(f"{verb.title()} {what}?\n{spell(path)}", (rule,))


def _steers_git(path: Path, scope: Scope) -> bool:
    """Whether it is config or a hook outside `.git`, as with `core.hooksPath` or an include."""
    tops = {top for top in (scope.workspace, *path.parents) if os.path.lexists(top / ".git")}
    names = gitfiles.user_configs() + [name for top in tops for name in gitfiles.controls(top)]
    return is_closed(path, (Path(os.path.realpath(name)) for name in names))


def _is_project_setting(path: Path, scope: Scope) -> bool:
    folder = scope.workspace / PROJECT_FOLDER
    if is_closed(path, (Path(os.path.realpath(name)) for name in (folder, *folder.glob("*")))):
        return True
    # A scratch workspace and the temporary files are themselves below a folder of that name.
    roots = (root for root in (scope.workspace, *scope.writable) if is_within(path, root))
    return PROJECT_FOLDER in str(path.relative_to(next(roots, "/"))).casefold().split("/")


def _judge_command(run: Run, scope: Scope) -> Allow | Ask:
    from farhand_server.permissions.rules import names_a_secret, rules_for

    if not scope.sandboxed:
        title, prefix = "Run this command?", ""
    elif run.reach == "full":
        title, prefix = "Run this command outside the sandbox?", ""
    elif scope.setup_rule and not scope.commands_ask:
        text = (
            f"Set the task's worktree up with this command, which has the network?\n{run.command}"
        )
        return Allow() if scope.setup_rule in scope.rules else Ask(text, (scope.setup_rule,))
    elif run.reach == "network":
        title, prefix = "Run this command with the network?", "network "
    elif names_a_secret(run.command, scope.workspace):
        title, prefix = "Run this command on a file that may hold secrets?", "sandboxed "
    elif scope.commands_ask:
        title, prefix = "Run this command in the sandbox?", "sandboxed "
    else:
        return Allow()
    needed = rules_for(run.command, scope.workspace, scope.closed)
    # What may run outside the sandbox may also run inside.
    if needed and all({rule, prefix + rule} & scope.rules for rule in needed):
        return Allow()
    return Ask(f"{title}{_quote(run.reason)}\n{run.command}", tuple(prefix + r for r in needed))


def _quote(reason: str) -> str:
    """The model's words, which can neither leave their quotes nor reach the command's lines."""
    words = clipped(spell(" ".join(reason.split())).replace('"', "'"), _LONGEST_REASON)
    return f' The model says: "{words}"' if words else ""
