"""A program's file: reading it, naming the line of a mistake, and filling in its prompt."""

import contextlib
import json
import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from farhand_server.programs.schemas import Unsound, faults, nearest, vet
from farhand_server.programs.values import Mistake, parse
from farhand_server.settings.lines import line_of

_KEYS = ("description", "prompt", "tools", "input", "output")
_PLACEHOLDER = re.compile(r"\{\{\{\{|\{\{ *([^{}\n]{1,100}?) *\}\}")
_SERVER_TOOL = re.compile(r"mcp__[\w-]+")


@dataclass(frozen=True)
class Source:
    description: str
    prompt: str
    tools: list[str]
    input: dict[str, Any]
    output: dict[str, Any]

    def fill(self, typed: str, most_bytes: int) -> tuple[str, str]:
        """The prompt with its values, and the input that it has no place for. Raises Mistake."""
        try:
            value = parse(typed)
        except Mistake as mistake:
            raise Mistake(f"is not JSON: {mistake}.") from None
        for name, field in self.input.get("properties", {}).items():
            if isinstance(value, dict) and isinstance(field, dict) and "default" in field:
                value.setdefault(name, field["default"])
        if fault := faults(self.input, value, "input"):
            raise Mistake(f"does not fit its schema: {fault}.")
        fields = value if isinstance(value, dict) else {}
        placed: set[str] = set()

        def place(found: re.Match[str]) -> str:
            nonlocal most_bytes
            placed.add(found[1])
            text = _as_data(fields.get(found[1])) if found[1] else "{{"
            if (most_bytes := most_bytes - len(text.encode())) < 0:
                raise Mistake("makes its prompt longer than a message may be.")
            return text

        # In one pass, so that no value is searched for placeholders.
        prompt = _PLACEHOLDER.sub(place, self.prompt)
        rest = {name: each for name, each in fields.items() if name not in placed}
        return prompt, _as_data(rest or value) if rest or value is not fields else ""


def _as_data(value: Any) -> str:
    """JSON on one line, which nothing in a string can end."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda it: json.dumps(it[0])[1:-1], text)


def read(text: str, path: str, known_tools: Collection[str]) -> Source:
    """Raises Mistake, with the path and the line."""
    try:
        return _source(_document(text), known_tools)
    except tomllib.TOMLDecodeError as error:
        where = re.fullmatch(r"(.*) \(at (?:line (\d+), .*|end of document)\)", str(error))
        cause, line = where.groups() if where else (error, None)
        line = line or text.rstrip().count("\n") + 1
        raise Mistake(f"{path}, line {line}: this is not TOML. {cause}.") from None
    except Unsound as mistake:
        number = line_of(text, mistake.keys, mistake.word, _document)
        raise Mistake(f"{path}, line {number}: {mistake}") from None
    except (RecursionError, ValueError):
        raise Mistake(f"{path} is nested too deeply, or holds too long a number.") from None


def _document(text: str) -> dict[str, Any]:
    """The file's values, with any schema that is written as JSON unfolded."""
    document = tomllib.loads(text)
    for name in ("input", "output"):
        if isinstance(document.get(name), str):
            with contextlib.suppress(Mistake):
                document[name] = parse(document[name])
    return document


def _source(document: dict[str, Any], known_tools: Collection[str]) -> Source:
    for key in document.keys() - _KEYS:
        hint = nearest(key, _KEYS) or f" It has {', '.join(_KEYS)}."
        raise Unsound(f'a program has no key "{key[:80]}".{hint}', (key,))
    whole: dict[str, Any] = {
        "description": "",
        "tools": [],
        "input": {"type": "object"},
        **document,
    }
    for name in filter(whole.__contains__, ("input", "output")):
        _vet_schema(whole[name], name)
    for key in ("prompt", "output"):
        if key not in whole:
            raise Unsound(f'a program needs its "{key}". See "farhand manual programs".', ())
    for key in ("description", "prompt"):
        if not isinstance(whole[key], str) or not (whole[key].strip() or key == "description"):
            raise Unsound(f"{key} should be some words, in quotes.", (key,))
    source = Source(**whole | {"prompt": whole["prompt"].strip()})
    _vet_tools(source.tools, known_tools)
    fields = source.input.get("properties", {})
    for found in _PLACEHOLDER.finditer(source.prompt):
        if found[1] and found[1] not in fields:
            hint = nearest(found[1], fields) or " For two plain braces, write {{{{."
            what = f"{found[0]} is none of input.properties.{hint}"
            raise Unsound(what, ("prompt",), found[0])
    return source


def _vet_schema(schema: Any, name: str) -> None:
    if isinstance(schema, str):
        try:
            parse(schema)
        except Mistake as mistake:
            raise Unsound(f"{name} is not JSON: {mistake} of its text.", (name,)) from None
    if not isinstance(schema, dict):
        raise Unsound(f"{name} should be a JSON Schema: a table, or JSON in quotes.", (name,))
    vet(schema, name)


def _vet_tools(tools: Any, known: Collection[str]) -> None:
    if not isinstance(tools, list) or not all(isinstance(tool, str) for tool in tools):
        raise Unsound('tools should be a list of names, such as ["read", "grep"].', ("tools",))
    for tool in tools:
        if tool not in known and not _SERVER_TOOL.fullmatch(tool):
            hint = nearest(tool, known) or ' "farhand tools" lists them.'
            raise Unsound(f'there is no tool "{tool[:80]}".{hint}', ("tools",), tool)
