"""Another home's providers, read in place. The demo's engine thus needs no copy of a key."""

import contextlib
import sqlite3

from farhand_proto.home import Home
from farhand_server.providers.model import Provider
from farhand_server.providers.presets import preset_of

_NEWEST_FIRST = "SELECT name, base_url, key, model, api FROM providers ORDER BY connected DESC"


def borrowed_providers(lender: Home | None) -> list[Provider]:
    """None, if it has no store that can be read."""
    if lender is None:
        return []
    # Not mode=ro, which would leave the write-ahead log's files behind.
    address = f"{(lender.state / 'store.db').as_uri()}?mode=rw"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True)) as store:
            rows = store.execute(_NEWEST_FIRST).fetchall()
    except sqlite3.Error:
        return []
    return [
        Provider(name, url, key, model, None, api, preset_of(name, url))
        for name, url, key, model, api in rows
    ]
