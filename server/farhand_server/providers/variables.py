"""What environments say about providers, and the checks on a key or a URL from anywhere."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from farhand_relay.address import proxy_for
from farhand_server.errors import Invalid
from farhand_server.providers.model import Provider
from farhand_server.providers.presets import PRESETS, Preset

Variables = Mapping[str, str]

_LONGEST_URL = 1000
# Kept from commands: the presets' keys, other services' keys, sign-ins, and the relay's token.
SECRET = re.compile(
    "(OPENROUTER|OPENAI|AZURE_OPENAI|ANTHROPIC|GEMINI|DEEPSEEK|MISTRAL|GROQ|XAI|ZAI|MOONSHOT"
    "|MINIMAX|DASHSCOPE|TOGETHER|FIREWORKS|BRAVE|BRAVE_SEARCH|TAVILY)_API_KEY"
    "|ANTHROPIC_AUTH_TOKEN|FARHAND_RELAY_TOKEN|CLAUDE_CODE_OAUTH_TOKEN|CODEX_(API_KEY|ACCESS_TOKEN)"
)
_SETTINGS = {
    "FARHAND_MODEL",
    "FARHAND_DISCOVER",
    *(name for p in PRESETS.values() for name in (p.key_variable, p.url_variable, p.host_variable)),
}


def names_a_provider(variables: Variables) -> bool:
    return bool(presets_in(variables))


def provider_settings(variables: Variables) -> dict[str, str]:
    """The few variables that say which models there are and how to reach them."""
    return {
        name: value
        for name, value in variables.items()
        if len(value) <= 1000
        and (name in _SETTINGS or name.upper() in ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"))
    }


def first(name: str, environments: Sequence[Variables]) -> str:
    return next(filter(None, (variables.get(name, "").strip() for variables in environments)), "")


def presets_in(variables: Variables) -> list[Preset]:
    return [
        preset
        for preset in PRESETS.values()
        if variables.get(preset.key_variable, "").strip()
        or (preset.url_is_any_server and variables.get(preset.url_variable, "").strip())
    ]


def provider_in(variables: Variables, preset: Preset) -> Provider:
    """A key goes only to the URL that stood beside it."""
    key = checked_key(variables.get(preset.key_variable, ""), preset.key_variable)
    typed = variables.get(preset.url_variable, "").strip()
    url = checked_url(typed, preset.url_variable) if typed else preset.base_url
    if not preset.url_is_any_server and typed:  # Anthropic's own programs add the version.
        url = url.removesuffix("/v1") + "/v1"
    provider = Provider(preset.name, url, key, key_source=preset.key_variable if key else "")
    if url != preset.base_url and preset.url_is_any_server:
        return provider
    return replace(provider, model=preset.model, api=preset.api, preset=preset)


def proxy(url: str, environments: Sequence[Variables]) -> str | None:
    return next(filter(None, (proxy_for(url, variables) for variables in environments)), None)


def checked_key(typed: str, what: str) -> str:
    key = typed.removeprefix("\ufeff").strip().strip("\"'")
    if not re.fullmatch("[!-~]{0,8192}", key):
        raise Invalid(f"{what} holds spaces or characters that no API key has. Copy it again.")
    return key


def checked_url(typed: str, what: str) -> str:
    if len(typed) > _LONGEST_URL:
        raise Invalid(f"{what} is over {_LONGEST_URL:,} characters long.")
    url = re.sub("/(chat/completions|messages|responses)$", "", typed.strip().rstrip("/"))
    try:
        parts = urlsplit(url)
        plain = url.isprintable() and " " not in url
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if "@" in parts.netloc or parts.query or parts.fragment:
                raise Invalid(
                    f"{what} must hold no user, password or query. Give a key on its own."
                )
            return url
    except ValueError:
        pass
    raise Invalid(f"{what} is not a URL such as http://localhost:8080/v1.")
