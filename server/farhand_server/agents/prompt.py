"""The words that the engine puts to a model, from the files in prompts/."""

import platform
from importlib.resources import files

# Read once: an upgrade may replace the files while this version still runs.
_TEMPLATES = {
    file.name.removesuffix(".md"): file.read_text("utf-8").strip()
    for file in files(__package__).joinpath("prompts").iterdir()
}
_SYSTEM = {"Darwin": "macOS"}.get(platform.system(), platform.system())


def prompt(name: str, **values: object) -> str:
    return _TEMPLATES[name].format(system=_SYSTEM, **values)
