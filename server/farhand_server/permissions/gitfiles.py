"""Finds the files through which a repository makes git run programs.

They are read here and not by git, which would cost a process for each command.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from farhand_server.permissions.places import spell

_LONGEST_CONFIG = 1 << 20
_MOST_INCLUDES = 20
_SETTING = r'(?im)^(?:[ \t]*\[[^\]\n]*\])?[ \t]*{}[ \t]*=[ \t]*"?([^"#;\r\n\0]*[^"#;\s\0])'
# All that `git init` and `git clone` write, none of which names a program.
_PLAIN_LINE = re.compile(
    r'\s*(?:\[(?:core|user|extensions|(?:remote|branch) "[\w./-]+")\]'
    r"|(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode"
    r"|symlinks|objectformat|refstorage|name|email|url|fetch|tagopt|remote|merge) = [^\\]*)?",
    re.IGNORECASE,
)


def controls(top: Path) -> list[Path]:
    """The config, hooks and pointers of the checkout at `top`, whether or not they exist."""
    entry = top / ".git"
    found = [entry] if entry.is_symlink() or entry.is_file() else []
    common = _common(_own_folder(top))
    if not os.path.isdir(common):
        return found
    for folder in _with_modules(common):
        own = ["commondir"]
        if "worktreeconfig" in _read(folder / "config").lower():
            own.append("config.worktree")
        found += (folder / name for name in ("config", "hooks", *own))
        for linked in _folders(folder / "worktrees"):
            found += (linked / name for name in ("gitdir", *own))
    configs = [common / "config", *user_configs()]
    for config in configs:
        text = _read(config)
        if "[include" in text.lower() and len(configs) < _MOST_INCLUDES:
            included = [_path(config.parent, value) for value in _values(text, "path")]
            configs += included
            found += included
        for value in _values(text, "hookspath"):
            hooks = _path(top, value)
            # Husky's hooks in `.husky/_` run the scripts beside that folder.
            hooks = hooks.parent if hooks.name == "_" else hooks
            if hooks != top and hooks not in top.parents:
                found.append(hooks)
    return found


def user_configs() -> list[Path]:
    home = os.path.expanduser("~")
    return [Path(f"{home}/.gitconfig"), Path(f"{home}/.config/git/config")]


def submodules(top: Path) -> list[Path]:
    return [_path(top, value) for value in _values(_read(top / ".gitmodules"), "path")]


def shared_folder(top: Path) -> Path | None:
    """Where a linked worktree or a submodule keeps its history.

    That folder must name `top` in return, because a command may have written the `.git` file.
    """
    if not (top / ".git").is_file():
        return None
    own = _own_folder(top)
    common = _common(own)
    if _path(own, _read(own / "gitdir").strip()) == top / ".git":
        return common if own.parent == common / "worktrees" else None
    trees = [_path(own, value) for value in _values(_read(own / "config"), "worktree")]
    return own if top in trees else None


def main_checkout(top: Path) -> Path:
    """That of a linked worktree, or its bare repository. Any other folder is its own."""
    shared = shared_folder(top)
    if not shared or shared == _own_folder(top):
        return top
    return shared.parent if shared.name == ".git" else shared


def additions(top: Path) -> list[Path]:
    """What a new repository has that `git init` or `git clone` would not have given it."""
    entry = top / ".git"
    if entry.is_symlink() or not entry.is_dir():
        return [entry]
    found = [entry / "commondir", entry / "config.worktree"]
    config, hooks = entry / "config", entry / "hooks"
    text = _read(config)
    is_whole = config.is_file() and len(os.fsencode(text)) == config.stat().st_size
    if config.is_symlink() or not is_whole or not all(map(_PLAIN_LINE.fullmatch, text.split("\n"))):
        found.append(config)
    if hooks.is_symlink() or (
        hooks.is_dir() and any(h.suffix != ".sample" for h in hooks.iterdir())
    ):
        found.append(hooks)
    return found


def branch(workspace: Path) -> str:
    """The branch that is checked out, or the beginning of a detached commit, or ""."""
    tops = (top for top in (workspace, *workspace.parents) if os.path.lexists(top / ".git"))
    head = _read(_own_folder(top) / "HEAD").strip() if (top := next(tops, None)) else ""
    name = head.removeprefix("ref: refs/heads/")
    # A repository that keeps its refs in a reftable has only a placeholder here.
    return spell(head[:8] if name == head else name[:200].removeprefix(".invalid"))


def _own_folder(top: Path) -> Path:
    pointer = _read(top / ".git").removeprefix("gitdir:").strip()
    return Path(os.path.realpath(top / (pointer or ".git")))


def _common(folder: Path) -> Path:
    pointer = _read(folder / "commondir").strip()
    return Path(os.path.realpath(folder / pointer)) if pointer else folder


def _with_modules(common: Path) -> Iterator[Path]:
    yield common
    waiting = _folders(common / "modules")
    while waiting:
        folder = waiting.pop()
        if os.path.exists(folder / "config"):
            yield folder
            folder /= "modules"
        waiting += _folders(folder)


def _folders(parent: Path) -> list[Path]:
    try:
        with os.scandir(parent) as entries:
            return [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _values(config: str, key: str) -> list[str]:
    return re.findall(_SETTING.format(key), config)


def _path(base: Path, value: str) -> Path:
    return Path(os.path.normpath(base / os.path.expanduser(value)))


def _read(path: Path) -> str:
    """The start of a plain file. Anything else, such as a pipe, is empty."""
    try:
        handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return ""
    try:
        size = min(os.fstat(handle).st_size, _LONGEST_CONFIG)
        return os.fsdecode(os.read(handle, size)).replace("\0", "\\")
    except OSError:
        return ""
    finally:
        os.close(handle)
