"""The YAML between two lines of dashes at the head of a skill, a prompt file or a rule."""

import functools
import json
import re
from dataclasses import dataclass
from typing import Any

from farhand_server.instructions.reader import Reader, Text

_LONGEST = 8 * 1024
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
# A key's value with the indented lines that go on with it, or an item of a list.
_BARE_VALUE = re.compile(
    r"""^([\w-]+:)[ \t]+([^\s"'|>#].*(?:\n[ \t]+\S.*)*)|^([ \t]*-)[ \t]+([^\s"'|>].*)""",
    re.MULTILINE,
)


class _Broken(Exception):
    """Its arguments are a line of the front matter, from 0, and the fault."""


@dataclass(frozen=True)
class Headed:
    fields: dict[str, Any]
    body: str

    def words(self, key: str) -> str:
        """A field as one line. YAML takes a hint such as `[file]` for a list."""
        value = self.fields.get(key)
        if isinstance(value, list):
            value = f"[{', '.join(self.items(key))}]"
        return " ".join(value.split()) if isinstance(value, str) else ""

    def items(self, key: str) -> list[str]:
        value = self.fields.get(key)
        listed = value[:100] if isinstance(value, list) else [value]
        return [each for each in listed if isinstance(each, str) and each]

    def says(self, key: str, usually: bool) -> bool:
        word = self.words(key).lower()
        return word not in ("false", "no", "off") if usually else word in ("true", "yes", "on")

    @property
    def first_line(self) -> str:
        return " ".join(self.body.partition("\n")[0].lstrip("# ").split())


def split(reader: Reader, file: Text) -> Headed | None:
    """None if the head is broken, which the reader is told."""
    if not (opening := _OPENING.match(file.text)):
        return Headed({}, file.text.strip())
    try:
        if not (closing := _CLOSING.search(file.text, opening.end())):
            raise _Broken(-1, "no line of --- closes it")
        fields = _fields(file.text[opening.end() : closing.start()])
    except _Broken as broken:
        line, fault = broken.args
        what = f"the front matter is broken ({fault}), so the file is left out."
        reader.complain(file.path, opening[0].count("\n") + 1 + line, what)
        return None
    return Headed(fields, file.text[closing.end() :].strip())


@functools.lru_cache(1024)
def _fields(head: str) -> dict[str, Any]:
    if len(head) > _LONGEST:
        raise _Broken(0, f"it is over {_LONGEST // 1024} KB")
    try:
        fields = _yaml(head)
    except _Broken:
        # Other agents accept `description: Use when: …`, `argument-hint: [a] [b]` and `- *.py`.
        fields = _yaml(_BARE_VALUE.sub(_quoted_if_needed, head))
    if fields and not isinstance(fields, dict):
        raise _Broken(0, 'it should be lines of "key: value"')
    return {key.lower(): value for key, value in (fields or {}).items()}


def _quoted_if_needed(line: re.Match[str]) -> str:
    try:
        _yaml(line[0])
    except _Broken:
        lead, value = line[1] or line[3], line[2] or line[4]
        quoted = json.dumps(" ".join(value.split()), ensure_ascii=False)
        # As many lines as before, so that a later fault is named with its own.
        return f"{lead} {quoted}" + "\n" * value.count("\n")
    return line[0]


def _yaml(text: str) -> Any:
    import yaml

    try:
        # This loader makes only strings, lists and dicts, whatever the tags say.
        return yaml.load(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        is_open = error.context and error.context.startswith("while scanning")
        mark = (is_open and error.context_mark) or error.problem_mark
        raise _Broken(mark.line if mark else 0, error.problem) from None
    except yaml.reader.ReaderError as error:
        raise _Broken(text.count("\n", 0, error.position), error.reason) from None
    except RecursionError:
        raise _Broken(0, "it is nested too deeply") from None
    except (ValueError, OverflowError):
        raise _Broken(0, "an escape names no character") from None
