"""The rules that answers have made, as the store holds them."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Executable, bindparam, delete, insert, select

from farhand_server.store.schema import rules
from farhand_server.store.store import Change, Store

_RULES = select(rules.c.rule).where(rules.c.workspace == bindparam("workspace"))


class Rules:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.of = functools.lru_cache(256)(self._read)

    def _read(self, workspace: Path) -> frozenset[str]:
        rows = self._store.rows(_RULES, {"workspace": str(workspace)})
        return frozenset(row.rule for row in rows)

    def _write(self, change: Change, statement: Executable) -> None:
        change.add(statement)
        change.when_stored.insert(0, self.of.cache_clear)

    def add(self, change: Change, workspace: Path, added: Iterable[str], fingerprint: str) -> None:
        for rule in added:
            row = {"workspace": str(workspace), "rule": rule, "fingerprint": fingerprint}
            self._write(change, insert(rules).prefix_with("OR IGNORE").values(row))

    def remove(self, change: Change, workspace: Path, rule: str) -> None:
        named = (rules.c.workspace == str(workspace), rules.c.rule == rule)
        self._write(change, delete(rules).where(*named))

    def drop(self, change: Change, fingerprints: set[str]) -> list[str]:
        """Remove what these devices allowed, and say what that was."""
        theirs = rules.c.fingerprint.in_(fingerprints)
        self._write(change, delete(rules).where(theirs))
        return [f"{r.rule} in {r.workspace}" for r in self._store.rows(select(rules).where(theirs))]


def trust_rule(command: str, key: str = "shell.prelude") -> str:
    """Names a repository's own command by its content, so that any change to it asks again."""
    return f"trust {key} {hashlib.sha256(command.encode()).hexdigest()}"
