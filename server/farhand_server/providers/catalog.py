"""Which providers there are, and which model a turn gets."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from urllib.parse import urlsplit

from sqlalchemy import delete, func, insert, select

from farhand_proto.providers_pb2 import ConnectReply, ConnectRequest, DisconnectReply
from farhand_proto.wire import as_text, now
from farhand_relay.address import proxy_for
from farhand_server.errors import Invalid, NotFound, Refusal
from farhand_server.providers.http import Http
from farhand_server.providers.model import ModelError, Provider
from farhand_server.store.receipts import Command
from farhand_server.store.schema import providers
from farhand_server.store.store import Change, Store

Variables = Mapping[str, str]


@dataclass(frozen=True)
class _Preset:
    base_url: str
    key_variable: str
    model: str
    url_variable: str = ""


_PRESETS = {
    name: _Preset(**row)
    for name, row in tomllib.loads(files(__package__).joinpath("presets.toml").read_text()).items()
}
# Kept from commands: the presets' keys, other providers' keys, and the relay's token.
_SECRET = re.compile(
    "(OPENROUTER|OPENAI|AZURE_OPENAI|ANTHROPIC|GEMINI|DEEPSEEK|MISTRAL|GROQ|XAI|ZAI|MOONSHOT"
    "|MINIMAX|DASHSCOPE|TOGETHER|FIREWORKS)_API_KEY|ANTHROPIC_AUTH_TOKEN|FARHAND_RELAY_TOKEN"
)
_STORED = select(providers).order_by(providers.c.connected.desc())
_MACHINE = os.uname().nodename


def names_a_provider(variables: Variables) -> bool:
    return any(
        variables.get(p.key_variable) or variables.get(p.url_variable) for p in _PRESETS.values()
    )


def provider_settings(variables: Variables) -> dict[str, str]:
    """The few variables that say which models there are and how to reach them."""
    names = {name for p in _PRESETS.values() for name in (p.key_variable, p.url_variable)}
    return {
        name: value
        for name, value in variables.items()
        if len(value) <= 1000
        and (
            name in names
            or name.upper() in ("FARHAND_MODEL", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY")
        )
    }


class Catalog:
    def __init__(self, store: Store, http: Http) -> None:
        self._store = store
        self._http = http

    async def choose(self, wanted: str, environments: Sequence[Variables]) -> Provider:
        """The provider of PROVIDER/MODEL, with that model; or, for "", the default of both."""
        known = self._known(environments)
        wanted = wanted or next(filter(None, (e.get("FARHAND_MODEL") for e in environments)), "")
        name, slash, model = wanted.strip().partition("/")
        if not known:
            raise Refusal(
                f'There is no model on {_MACHINE} yet. Run "farhand connect openrouter", or export '
                "OPENROUTER_API_KEY, or OPENAI_API_KEY (with OPENAI_BASE_URL for another server)."
            )
        provider = known.get(name.lower()) if wanted else next(iter(known.values()))
        if provider is None and not slash:
            raise Invalid(f'Name a model as PROVIDER/MODEL, such as "{next(iter(known))}/{name}".')
        if provider is None:
            raise NotFound(
                f'{_MACHINE} has no provider "{name}", only {", ".join(known)}. '
                f'Run "farhand connect {name}", or choose another with --model PROVIDER/MODEL.'
            )
        return replace(provider, model=model or provider.model or await self._only_model(provider))

    def without_keys(self, variables: Variables) -> dict[str, str]:
        """`variables` as a command may see them."""
        keys = {row.key for row in self._store.rows(_STORED)}
        keys |= {value for name, value in variables.items() if _SECRET.fullmatch(name)}
        # A short one is a local server's dummy, which an unrelated variable may happen to equal.
        keys = {key for key in keys if len(key) >= 16}
        return {n: v for n, v in variables.items() if not _SECRET.fullmatch(n) and v not in keys}

    async def connect(self, request: ConnectRequest, command: Command) -> ConnectReply:
        name, key = request.name.strip().lower(), _checked_key(request.key, "The key")
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,39}", name):
            raise Invalid("A provider's name is up to 40 letters, digits, dots and dashes.")
        preset = _PRESETS.get(name)
        model = request.model.strip().removeprefix(f"{name}/")
        if request.base_url:
            base_url = _checked_url(request.base_url, "The base URL")
        elif preset is None:
            raise Invalid(
                f"{name} is not one of {', '.join(_PRESETS)}, so it needs --base-url URL."
            )
        elif not key:
            raise Invalid(f"{name} needs a key. Type it when asked, or pipe it with --key-stdin.")
        else:
            base_url, model = preset.base_url, model or preset.model
        newest = self._store.rows(select(func.max(providers.c.connected)))[0][0] or 0
        change = Change()
        change.add(
            insert(providers).prefix_with("OR REPLACE"),
            {"name": name, "base_url": base_url, "key": key, "model": model}
            | {"connected": max(now(), newest + 1)},
        )
        reply = ConnectReply(name=name, base_url=base_url, model=model and f"{name}/{model}")
        return await command.commit(change, reply)

    async def disconnect(self, typed: str, command: Command) -> DisconnectReply:
        name = typed.strip().lower()
        if all(row.name != name for row in self._store.rows(_STORED)):
            raise NotFound(f'{_MACHINE} has no stored provider "{name}".')
        change = Change()
        change.add(delete(providers).where(providers.c.name == name))
        return await command.commit(change, DisconnectReply())

    def _known(self, environments: Sequence[Variables]) -> dict[str, Provider]:
        """By name, the default first. A key goes only to the URL that stood beside it."""
        known = {
            row.name: Provider(
                row.name, row.base_url, row.key, row.model, _proxy(row.base_url, environments)
            )
            for row in self._store.rows(_STORED)
        }
        for variables in environments:
            for name, preset in _PRESETS.items():
                key, url = (
                    variables.get(preset.key_variable, ""),
                    variables.get(preset.url_variable),
                )
                if name not in known and (key.strip() or url):
                    url = _checked_url(url, preset.url_variable) if url else preset.base_url
                    model = preset.model if url == preset.base_url else ""
                    key = _checked_key(key, preset.key_variable)
                    known[name] = Provider(name, url, key, model, _proxy(url, environments))
        return known

    async def _only_model(self, provider: Provider) -> str:
        """A server that has just one model, as a local one often does, need not be told which."""
        fix = f"Choose a model with --model {provider.name}/MODEL or FARHAND_MODEL."
        try:
            listed = [
                as_text(row["id"]) for row in (await self._http.get(provider, "/models"))["data"]
            ]
        except ModelError as error:
            raise Refusal(f"{error} {fix}") from None
        except (LookupError, TypeError, AttributeError):
            listed = []
        if len(listed) != 1:
            some = f" It has {', '.join(listed[:8])}{', …' * (len(listed) > 8)}." if listed else ""
            raise Refusal(f"{provider.name} has no default model.{some} {fix}")
        return listed[0]


def _proxy(url: str, environments: Sequence[Variables]) -> str | None:
    return next(filter(None, (proxy_for(url, variables) for variables in environments)), None)


def _checked_key(typed: str, what: str) -> str:
    key = typed.strip().removeprefix("\ufeff")
    if not re.fullmatch("[!-~]{0,8192}", key):
        raise Invalid(f"{what} holds spaces or characters that no API key has. Copy it again.")
    return key


def _checked_url(typed: str, what: str) -> str:
    url = typed.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if parts.username or parts.query or parts.fragment:
                raise Invalid(
                    f"{what} must hold no user, password or query. Give a key on its own."
                )
            return url
    except ValueError:
        pass
    raise Invalid(f"{what} is not a URL such as http://localhost:8080/v1.")
