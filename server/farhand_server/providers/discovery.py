"""Finds model servers of the user's own that are running already."""

import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from farhand_server.errors import Invalid
from farhand_server.providers.http import Http
from farhand_server.providers.lists import fetch_rows
from farhand_server.providers.model import ModelError, Provider
from farhand_server.providers.presets import PRESETS, Preset
from farhand_server.providers.variables import Variables, checked_url, first, proxy

_PROBE_SECONDS = 1


@dataclass(frozen=True)
class Found:
    preset: Preset
    base_url: str
    models: tuple[str, ...]

    @property
    def command(self) -> str:
        command = Provider(self.preset.name, self.base_url, preset=self.preset).connect_command
        choice = f" --model {shlex.quote(self.models[0])}" if len(self.models) > 1 else ""
        return command + choice


def address(preset: Preset, environments: Sequence[Variables]) -> str:
    """Its variable is read as Ollama reads OLLAMA_HOST: [SCHEME://][HOST][:PORT][/PATH]."""
    typed = first(preset.host_variable, environments).strip("\"'")
    if not typed:
        return preset.base_url
    bare = "://" not in typed
    full = f"http://{'127.0.0.1' * typed.startswith(':')}{typed}" if bare else typed
    parts = urlsplit(checked_url(full, preset.host_variable))
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(parts.hostname or "", parts.hostname or "")
    port = parts.port or (urlsplit(preset.base_url).port if bare else None)
    place = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    return f"{parts.scheme}://{place}{parts.path.removesuffix('/v1')}/v1"


async def discover(http: Http, environments: Sequence[Variables]) -> list[Found]:
    """FARHAND_DISCOVER=0 leaves the usual ports alone. An address that was named is still asked."""
    guess = first("FARHAND_DISCOVER", environments) != "0"
    probes = [
        _probe(http, preset, environments)
        for preset in PRESETS.values()
        if preset.local and (guess or first(preset.host_variable, environments))
    ]
    return [found for found in await asyncio.gather(*probes) if found]


async def _probe(http: Http, preset: Preset, environments: Sequence[Variables]) -> Found | None:
    try:
        url = address(preset, environments)
        server = Provider(preset.name, url, proxy=proxy(url, environments))
        rows = await fetch_rows(http, server, _PROBE_SECONDS)
    except (ModelError, Invalid):
        return None
    if preset.owner and not any(row.get("owned_by") == preset.owner for row in rows.values()):
        return None
    return Found(preset, url, tuple(rows))
