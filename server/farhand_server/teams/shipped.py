"""The files that come with Farhand: the built-in templates, and what a lead is told."""

from importlib.resources import files


def _folder(name: str) -> dict[str, str]:
    found = sorted(
        files(__package__).joinpath(name).iterdir(), key=lambda file: file.name.split(".")
    )
    return {file.name.partition(".")[0]: file.read_text("utf-8") for file in found}


# Read once: an upgrade may replace the files while this version still runs.
BUILT_IN, _PROMPTS = _folder("templates"), _folder("prompts")


def prompt(name: str, **values: object) -> str:
    return _PROMPTS[name].strip().format(**values)
