"""Turns one settings file's text into checked values, or a mistake into its line and key."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from farhand_server.errors import Invalid
from farhand_server.settings.lines import line_of
from farhand_server.settings.schema import PROJECT_KEYS, Settings, fields

# By dotted key.
Values = dict[str, Any]

LARGEST_FILE = 64 * 1024


def read_text(path: Path) -> str:
    """A missing file is an empty one."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise Invalid(
                f"{path} is over {LARGEST_FILE // 1024} KB, which no settings file may be."
            )
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Invalid(f"{path}, line {line}: this is not UTF-8. Save the file as that.") from None
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def as_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # A number of 5,000 digits is a plain one.
        last = text.rstrip().count("\n") + 1
        cause = str(error).replace("(at end of document)", f"(at line {last}, the last)")
        raise Invalid(f"{path} is not TOML: {cause}.") from None


def parse(text: str, path: Path, *, of_project: bool) -> Values:
    values = _flat(document := as_toml(text, path))
    for key, value in values.items():
        if mistake := mistake_in(key, value, of_project=of_project):
            keys = [key] if key in document else key.split(".", 1)
            raise Invalid(f"{path}, line {line_of(text, keys)}: {mistake}")
    return values


def mistake_in(key: str, value: Any, *, of_project: bool) -> str:
    if key not in fields():
        close = difflib.get_close_matches(key.lower(), fields(), n=1)
        hint = f"Did you mean {close[0]}?" if close else '"farhand config get" lists them.'
        return f"{key[:80]} is not a setting. {hint}"
    if of_project and key not in PROJECT_KEYS:
        return f"{key} can be set only for the machine, not by a project."
    try:
        build({key: value})
    except ValidationError as error:
        said = error.errors()[0]["msg"].removeprefix("Value error, ")
        return f"{key}: {said.replace('Input should', 'it should')}."
    return ""


def build(values: Values) -> Settings:
    nested: dict[str, Any] = {}
    for key, value in values.items():
        table, _, name = key.rpartition(".")
        (nested.setdefault(table, {}) if table else nested)[name] = value
    return Settings.model_validate(nested)


def _flat(document: Mapping[str, Any]) -> Values:
    values: Values = {}
    for name, value in document.items():
        if isinstance(value, dict):
            values |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            values[name] = value
    return values
