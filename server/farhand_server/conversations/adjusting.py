"""Saves a setting that the model has changed with consent, and tells the clients."""

from dataclasses import dataclass
from pathlib import Path

from farhand_server.conversations.journal import Journals
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.store import Change, Store


@dataclass(frozen=True)
class Adjusting:
    store: Store
    journals: Journals
    files: SettingsFiles

    def set(self, key: str, typed: str | None, project: Path | None) -> Path:
        path = self.files.set(key, typed, project)
        self.journals.announce(change := Change(), "settings")
        self.store.commit(change)
        return path
