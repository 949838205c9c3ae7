"""The providers that the user has connected, and those that an environment names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import delete, insert, select

from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.wire import now
from farhand_server.errors import Invalid, NotFound, Refusal
from farhand_server.providers.discovery import address
from farhand_server.providers.formats import FORMATS
from farhand_server.providers.http import Http
from farhand_server.providers.model import MACHINE, ModelError, Provider
from farhand_server.providers.presets import CUSTOM, PRESETS, preset_of
from farhand_server.providers.variables import (
    Variables,
    checked_key,
    checked_url,
    presets_in,
    provider_in,
    proxy,
)
from farhand_server.store.schema import providers
from farhand_server.store.store import Change, Store

_STORED = select(providers).order_by(providers.c.connected.desc())


class Connections:
    def __init__(self, store: Store, http: Http, borrowed: Sequence[Provider] = ()) -> None:
        self._store = store
        self._borrowed = borrowed
        self._http = http

    def stored(self) -> list[Provider]:
        """Newest first."""
        own = [
            Provider(r.name, r.base_url, r.key, r.model, None, r.api, preset_of(r.name, r.base_url))
            for r in self._store.rows(_STORED)
        ]
        return [*own, *self._borrowed]

    def names(self, environments: Sequence[Variables]) -> list[str]:
        """The default first."""
        named = (preset.name for variables in environments for preset in presets_in(variables))
        return [*dict.fromkeys([*(provider.name for provider in self.stored()), *named])]

    def find(self, name: str, environments: Sequence[Variables]) -> Provider | None:
        """The default, for "". Only the one that is asked for has its variables checked."""
        named = (
            provider_in(variables, preset)
            for variables in environments
            for preset in presets_in(variables)
            if name in ("", preset.name)
        )
        found = next((p for p in self.stored() if name in ("", p.name)), None) or next(named, None)
        return found and replace(found, proxy=proxy(found.base_url, environments))

    async def described(
        self, request: ConnectRequest, environments: Sequence[Variables]
    ) -> Provider:
        """The provider that a request asks for, checked, with the key that a sign-in earns."""
        name, key = request.name.strip().lower(), checked_key(request.key, "The key")
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,39}", name):
            raise Invalid("A provider's name is up to 40 letters, digits, dots and dashes.")
        if request.api and request.api not in FORMATS:
            raise Invalid(f"The API is one of {', '.join(FORMATS)}.")
        if request.base_url:
            url = checked_url(request.base_url, "The base URL")
        elif name in PRESETS:
            url = address(PRESETS[name], environments)
        else:
            raise Invalid(f"{name} is not one of {', '.join(PRESETS)}, so it needs --base-url URL.")
        preset = preset_of(name, url)
        own = url == preset.base_url
        model = request.model.strip().removeprefix(f"{name}/")
        if len(model) > 256 or not model.isprintable():
            raise Invalid("A model's name is one line of up to 256 characters.")
        # A new key for the same server leaves the choice of model alone.
        chosen = next((p.model for p in self.stored() if (p.name, p.base_url) == (name, url)), "")
        provider = Provider(
            name,
            url,
            key,
            model or chosen or (preset.model if own else ""),
            proxy(url, environments),
            request.api or (preset.api if own else "chat"),
            preset,
        )
        if request.sign_in_code:
            return replace(provider, key=await self._redeem(provider, request))
        if own and not (key or preset.local):
            raise Invalid(f"{name} needs a key. Type it when asked, or pipe it with --key-stdin.")
        return provider

    def add(self, provider: Provider, change: Change) -> None:
        newest = self._store.row(_STORED)
        row = {
            name: getattr(provider, name) for name in ("name", "base_url", "api", "key", "model")
        }
        connected = max(now(), newest.connected + 1 if newest else 0)
        change.add(insert(providers).prefix_with("OR REPLACE"), row | {"connected": connected})

    def remove(self, name: str, change: Change) -> None:
        if name not in (names := [provider.name for provider in self.stored()]):
            only = f", only {', '.join(names)}" if names else ""
            variable = PRESETS.get(name, CUSTOM).key_variable
            hint = variable and f" If its key is in {variable}, unset that."
            raise NotFound(f'{MACHINE} has no stored provider "{name[:40]}"{only}.{hint}')
        change.add(delete(providers).where(providers.c.name == name))

    async def _redeem(self, provider: Provider, request: ConnectRequest) -> str:
        if not provider.preset.browser_sign_in:
            raise Invalid(f"{provider.name} has no browser sign-in. Give it a key.")
        proof = {"code": request.sign_in_code, "code_verifier": request.sign_in_verifier}
        again = f'Sign in again with "{provider.connect_command}".'
        try:
            proof["code_challenge_method"] = "S256"
            answer = await self._http.fetch(provider, "/auth/keys", 30, proof)
        except ModelError as error:
            raise Refusal(f"The sign-in failed. {error} {again}") from None
        key = answer.get("key") if isinstance(answer, dict) else None
        if not key or not isinstance(key, str):
            raise Refusal(f"The sign-in gave no key. {again}")
        return checked_key(key, "The key")
