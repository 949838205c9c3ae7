"""The providers that Farhand knows by name, read from presets.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from importlib.resources import files


@dataclass(frozen=True)
class Preset:
    name: str = ""
    title: str = ""
    base_url: str = ""
    api: str = "chat"
    model: str = ""
    key_variable: str = ""
    # Sends the key beside it to another URL.
    url_variable: str = ""
    # That URL is of any Chat Completions server, which may need no key.
    url_is_any_server: bool = False
    # For a server of the user's own: the variable that says where it listens.
    host_variable: str = ""
    # The `owned_by` of its models, where its usual port is also many another program's.
    owner: str = ""
    browser_sign_in: bool = False
    reports_cost: bool = False
    # What tells whether a key works, where anybody may read the list of models.
    key_path: str = ""
    # By a pattern of model names, the efforts that it honours: it would quietly swap the rest.
    efforts: Mapping[str, list[str]] = field(default_factory=dict, hash=False)
    # It refuses a past reply that has no reasoning_content, whoever made that reply.
    wants_reasoning: bool = False
    wider_window: str = (
        "Start the server with a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH=32768)"
    )

    @property
    def local(self) -> bool:
        return bool(self.host_variable)

    def efforts_of(self, model: str) -> tuple[str, ...] | None:
        matches = (each for names, each in self.efforts.items() if fnmatch(model.lower(), names))
        return next(map(tuple, matches), None)


CUSTOM = Preset()
PRESETS = {
    name: Preset(name, **row)
    for name, row in tomllib.loads(files(__package__).joinpath("presets.toml").read_text()).items()
}
_HOSTED = {preset.base_url: preset for preset in PRESETS.values() if not preset.local}


def preset_of(name: str, base_url: str) -> Preset:
    """A second key for a hosted provider, under another name, is still that provider."""
    return _HOSTED.get(base_url) or PRESETS.get(name, CUSTOM)
