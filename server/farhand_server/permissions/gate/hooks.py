"""The folder that git's hooks read: the hooks themselves, and the approvals."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.home import Home
from farhand_server.permissions.gitfiles import shared_folder

_HOOKS = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit"),
    *("prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout"),
    *("post-merge", "pre-push", "reference-transaction", "pre-auto-gc", "post-rewrite"),
    *("sendemail-validate", "post-index-change"),
)
_INSTALLED: dict[Path, list[int | None]] = {}


@dataclass(frozen=True)
class GateFolder:
    """A sandbox may read it, and never write."""

    home: Home

    @property
    def path(self) -> Path:
        return self.home.work / "gate"

    def settings(self, project: Path) -> dict[str, str]:
        """What puts git under the gate in the project's repositories, and in no others."""
        config = self.path / "config"
        if _INSTALLED.get(self.path) != _stamps(self.path):
            _install(self.home.make(self.path))
        patterns = [f"{_literal(project)}/"]
        # A workspace may be a part of a repository, or have its history elsewhere.
        tops = (top for top in (project, *project.parents) if os.path.lexists(top / ".git"))
        if top := next(tops, None):
            history = _literal(shared_folder(top) or (top / ".git").resolve())
            patterns += (history, f"{history}/")
        return {f"includeIf.gitdir:{pattern}.path": str(config) for pattern in patterns}

    def is_approved(self, repository: str, tree: str, head: str) -> bool:
        """`repository` is its git folder, which its worktrees share."""
        return repository in self._approving(tree, head)

    def record(self, repository: str, tree: str, head: str, *, approved: bool) -> None:
        others = self._approving(tree, head) - {repository}
        lines = "".join(f"{each}\n" for each in ({repository, *others} if approved else others))
        _write(self.home.make(self.path / "approved") / f"{tree}-{head}", lines)

    def _approving(self, tree: str, head: str) -> set[str]:
        file = self.path / "approved" / f"{tree}-{head}"
        return set(file.read_text().splitlines()) if file.exists() else set()


def _stamps(folder: Path) -> list[int | None]:
    """An installer of hooks, such as lefthook, writes where git says that they are: here."""
    files = (f"{folder}/config", *(f"{folder}/hooks/{name}" for name in _HOOKS))
    return [os.stat(file).st_ctime_ns if os.path.exists(file) else None for file in files]


def _install(folder: Path) -> None:
    (hooks := folder / "hooks").mkdir(exist_ok=True)
    script = Path(__file__).with_name("hook.sh").read_text()
    for name in _HOOKS:
        _write(hooks / name, script, 0o700)
    quoted = re.sub(r'["\\]', r"\\\g<0>", str(hooks))
    _write(folder / "config", f'[core]\nhooksPath = "{quoted}"\n')
    _INSTALLED[folder] = _stamps(folder)


def _write(file: Path, text: str, mode: int = 0o600) -> None:
    draft = file.with_name(".draft")
    draft.write_text(text)
    draft.chmod(mode)
    draft.replace(file)


def _literal(path: Path) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", str(path))
