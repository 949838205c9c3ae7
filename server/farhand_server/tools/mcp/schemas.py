"""Makes a server's names and schemas into ones that every model API takes.

One that an API refuses fails each request, so a schema is rebuilt from the keywords known to pass.
What is dropped only loosens it: the server still checks its arguments.
"""

import hashlib
import math
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from farhand_proto.wire import as_text

LONGEST_NAME = 64
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_LONGEST_DESCRIPTION = 1000
_DEEPEST = 10
_MOST_NODES = 400
_MOST_CHOICES = 200

Json = dict[str, Any]


def valid_names(names: Iterable[str], longest: int, others: Iterable[str] = ()) -> dict[str, str]:
    """A valid name stays as it is. No two differ in letter case alone, as deny rules ignore it."""
    found: dict[str, str] = {}
    taken = {name.lower() for name in others}
    wanted = {name: re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_") for name in names}
    for name, valid in sorted(wanted.items(), key=lambda pair: (pair[0] != pair[1], pair[0])):
        salt = name
        while not valid or len(valid) > longest or valid.lower() in taken:
            salt = hashlib.sha256(salt.encode(errors="replace")).hexdigest()
            valid = f"{wanted[name][: longest - 7].rstrip('_') or 'x'}_{salt[:6]}"
        taken.add(valid.lower())
        found[name] = valid
    return found


def portable(schema: Json) -> tuple[Json, dict[str, str]]:
    """The schema of an object, and the server's own name for each argument that was renamed."""
    top = _Rebuilder(schema).node(schema, ())
    properties, required = top.get("properties", {}), top.get("required", [])
    for choice in top.get("anyOf", ()):  # No API takes a choice at the top.
        properties = choice.get("properties", {}) | properties
    odd = [name for name in properties if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII)]
    names = valid_names(properties, LONGEST_NAME) if odd else {}
    kept = {name: name for name in properties} | {name: names[name] for name in odd}
    parameters = {
        "type": "object",
        "properties": {kept[name]: each for name, each in properties.items()},
        "required": [kept[name] for name in required],
    }
    return parameters, {names[name]: name for name in odd}


def takes_null(node: Json) -> bool:
    kinds = node.get("type", [])
    return "null" in kinds or any(map(takes_null, node.get("anyOf", ())))


class _Rebuilder:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._room = _MOST_NODES

    def node(self, given: Any, above: tuple[int, ...]) -> Json:
        """References are written out. One that leads back to itself stands for any value."""
        self._room -= 1
        if not isinstance(given, dict) or id(given) in above:
            return {}
        if self._room < 0 or len(above) > _DEEPEST:
            return {}
        above = (*above, id(given))
        parts = [self._target(given["$ref"])] if "$ref" in given else []
        node: Json = {}
        for part in (*parts, *_list(given, "allOf")):
            node = _joined(node, self.node(part, above))
        node = _joined(node, _plain(given))
        if isinstance(properties := given.get("properties"), dict):
            rebuilt = {as_text(name): self.node(each, above) for name, each in properties.items()}
            node = _joined(node, {"properties": rebuilt})
        if isinstance(rest := given.get("additionalProperties"), dict):
            node["additionalProperties"] = self.node(rest, above)
        if choices := _list(given, "anyOf") or _list(given, "oneOf"):
            node["anyOf"] = [self.node(choice, above) for choice in choices]
        if "array" in node.get("type", ()) and ("items" in given or "items" not in node):
            node["items"] = self.node(given.get("items"), above)
        wanted = (*node.pop("required", ()), *_list(given, "required"))
        known = node.get("properties", ())
        if required := [name for name in wanted if isinstance(name, str) and name in known]:
            node["required"] = list(dict.fromkeys(required))
        return node

    def _target(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#"):
            return None
        found: Any = self._root
        for part in unquote(reference).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            if isinstance(found, list):
                found = {str(index): each for index, each in enumerate(found[:_MOST_CHOICES])}
            found = found.get(key) if isinstance(found, dict) else None
        return found


def _plain(given: Json) -> Json:
    """The keywords that hold no schema."""
    node: Json = {}
    named = _list(given, "type") or [given.get("type")]
    if kinds := [kind for kind in _TYPES if kind in named]:
        node["type"] = kinds if kinds[1:] else kinds[0]
    if isinstance(about := given.get("description"), str) and about:
        node["description"] = as_text(about[:_LONGEST_DESCRIPTION])
    choices = [given["const"]] if "const" in given else given.get("enum")
    few = isinstance(choices, list) and 0 < len(choices) <= _MOST_CHOICES
    if few and all(map(_is_scalar, choices or ())):
        node["enum"] = choices
    if given.get("default") is not None and _is_scalar(given["default"]):
        node["default"] = given["default"]
    for key in _NUMBERS:
        if type(given.get(key)) in (int, float) and _is_scalar(given[key]):
            node[key] = given[key]
    for key in _COUNTS:
        if type(given.get(key)) is int and 0 <= given[key] < 2**31:
            node[key] = given[key]
    return node


def _is_scalar(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= 200 and as_text(value) == value
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, int) and abs(value) < 2**63)


def _list(given: Json, key: str) -> list[Any]:
    return found[:_MOST_CHOICES] if isinstance(found := given.get(key), list) else []


def _joined(first: Json, second: Json) -> Json:
    node = first | second
    if "properties" in first and "properties" in second:
        node["properties"] = first["properties"] | second["properties"]
    if "required" in first and "required" in second:
        node["required"] = first["required"] + second["required"]
    return node
