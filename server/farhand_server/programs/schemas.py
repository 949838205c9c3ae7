"""JSON Schemas: whether one is sound, and what a value lacks to fit it. Nothing is fetched."""

import difflib
import itertools
import json
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import SchemaError, best_match
from jsonschema.protocols import Validator
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from farhand_server.programs.values import Mistake, candidates, parse

Keys = tuple[str | int, ...]

_MOST_FAULTS = 5
_LONGEST_VALUE = 60
# Those that need no further package, so that every machine judges alike.
_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
# Keywords that have no check of their own. `discriminator` is OpenAPI's, and pydantic writes it.
_PASSIVE = """$anchor $comment $defs $dynamicAnchor $id $schema contentEncoding contentMediaType
contentSchema default definitions deprecated description discriminator else examples
exclusiveMaximum exclusiveMinimum maxContains minContains readOnly then title writeOnly"""


class Unsound(Mistake):
    """A mistake in a program's file, under these keys. `word` is the part of a value that errs."""

    def __init__(self, what: str, keys: Keys, word: str = "") -> None:
        super().__init__(what)
        self.keys, self.word = keys, word


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(word[:80].lower(), by_lower, n=1, cutoff=0.7)
    return f' Did you mean "{by_lower[close[0]]}"?' if close else ""


def vet(schema: dict[str, Any], name: str) -> None:
    """Raises Unsound for all that would otherwise show only once a model had been paid."""
    places = dict(_tables(schema, (name,)))
    draft = schema.get("$schema", "")
    if "$schema" in schema and not (isinstance(draft, str) and _draft(schema, None)):
        raise Unsound("$schema names no draft of JSON Schema.", (name, "$schema"))
    checker = _draft(schema)
    try:
        checker.check_schema(schema)
    except SchemaError as error:
        keys = (name, *error.absolute_path)
        raise Unsound(f"{_spelled(keys)}: {_cause(error)}.", keys) from None
    known = {*checker.VALIDATORS, *_PASSIVE.split()}
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    waiting = [(root, Registry().resolver_with_root(root))]
    while waiting:
        resource, resolver = waiting.pop()
        waiting += ((each, resolver.in_subresource(each)) for each in resource.subresources())
        for key, value in resource.contents.items() if id(resource.contents) in places else ():
            keys = (*places[id(resource.contents)], key)
            if key not in known and not key.startswith("x-"):
                hint = nearest(key, known) or " If it is the program's, move it above every table."
                raise Unsound(f"{_spelled(keys)} is no keyword of JSON Schema.{hint}", keys)
            if key in ("$ref", "$dynamicRef") and not _leads_to_a_schema(resolver, value):
                what = f"{_spelled(keys)} leads to no schema within {name}, and none is fetched."
                raise Unsound(what, keys)
    try:
        faults(schema, None, name)
    except RecursionError:
        raise Unsound(f"{name} refers to itself without end.", (name,)) from None


def _leads_to_a_schema(resolver: Any, reference: str) -> bool:
    try:
        return isinstance(resolver.lookup(reference).contents, dict | bool)
    except (Unresolvable, ValueError, TypeError):
        return False


def _tables(value: Any, keys: Keys) -> Iterator[tuple[int, Keys]]:
    """The identity and the keys of each table. TOML has values that JSON lacks."""
    if isinstance(value, dict):
        yield id(value), keys
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _tables(inner, (*keys, key))
        return
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        raise Unsound(f"{_spelled(keys)}: JSON has no {value}. Put it in quotes.", keys) from None


def _draft(schema: dict[str, Any], default: Any = Draft202012Validator) -> type[Validator]:
    return validators.validator_for(schema, default)


def faults(schema: dict[str, Any], value: Any, name: str) -> str:
    """The first few, each with its field, or "" if the value fits."""
    exact = validators.extend(_draft(schema), {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
    # A $ref to a root that named its draft would lead back to the library's own checks.
    root = {key: each for key, each in schema.items() if key != "$schema"}
    # Given no registry, the library would fetch a remote $ref.
    checker = exact(root, registry=Registry(), format_checker=_FORMATS)
    found = [*itertools.islice(checker.iter_errors(value), _MOST_FAULTS + 1)]
    errors = (best_match([error]) for error in found[:_MOST_FAULTS])
    said = [f"{_spelled((name, *error.absolute_path))}: {_cause(error)}" for error in errors]
    return "; ".join(said + ["and more"] * (len(found) > _MOST_FAULTS))


def _multiple_of(checker: Validator, step: float, value: Any, _: Any) -> Iterator[ValidationError]:
    """In decimals, as they were written: in binary, 19.99 is no multiple of 0.01."""
    if checker.is_type(value, "number") and Fraction(repr(value)) % Fraction(repr(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def output_of(reply: str, schema: dict[str, Any]) -> str:
    """The one value in a reply that fits, as a line of JSON. Raises Mistake."""
    fitting: dict[str, Any] = {}
    fault = ""
    for text in sorted(candidates(reply), key=len):
        try:
            fault = faults(schema, value := parse(text), "output")
        except Mistake as mistake:
            fault = f"it is not JSON ({mistake})"
        if not fault:
            fitting[json.dumps(value, sort_keys=True)] = value
    if len(fitting) > 1:
        raise Mistake("it holds several different values that fit, and only one may be given")
    # That of the longest, which is the likeliest to have been meant.
    if fault:
        raise Mistake(fault)
    return json.dumps(*fitting.values())


def _cause(error: ValidationError | SchemaError) -> str:
    """The library's sentence, with the value as JSON, and short."""
    shown = json.dumps(error.instance, ensure_ascii=False)
    shown = shown if len(shown) <= _LONGEST_VALUE else f"{shown[:_LONGEST_VALUE]}…"
    if error.message.startswith(whole := repr(error.instance)):
        return shown + error.message.removeprefix(whole)[:240]
    return error.message[:300]


def _spelled(keys: Keys) -> str:
    steps = (f"[{key}]" if isinstance(key, int) else f".{key[:_LONGEST_VALUE]}" for key in keys)
    return "".join(steps)[1:]
