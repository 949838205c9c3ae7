"""The system prompt."""

import platform
from importlib.resources import files

# Read once: an upgrade may replace the file while this version still runs.
_TEMPLATE = files(__package__).joinpath("system.md").read_text("utf-8").strip()
_SYSTEM = {"Darwin": "macOS"}.get(platform.system(), platform.system())


def system_prompt(workspace: str) -> str:
    return _TEMPLATE.format(workspace=workspace, system=_SYSTEM)
