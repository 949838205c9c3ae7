"""JSON, read strictly, and found in a model's words."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

_FENCED = re.compile(r"^ *(`{3,})(\w*)[^\n`]*\n(.*?)\1[ \r]*$", re.MULTILINE | re.DOTALL)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[\[\]{}]')
_OPENING = re.compile(r"[\[{]")
# Brackets of prose: a link's label, a box to tick, {this}.
_OF_PROSE = re.compile(r"\[(?: \]|(?!true|false|null)[^\W\d])|\{[^\W\d][^:]*\}$")


class Mistake(Exception):
    """Something is wrong with a program, its input or its output. The message says what."""


def parse(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_object, parse_float=_real, parse_constant=_real)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise Mistake(f"{cause} at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise Mistake("it is nested too deeply") from None
    except ValueError:
        raise Mistake("a number has too many digits") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made: dict[str, Any] = {}
    for key, value in pairs:
        if key in made:
            raise Mistake(f"the key {json.dumps(key[:80])} is there twice")
        made[key] = value
    return made


def _real(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise Mistake(f"{text[:80]} is not a number that JSON can hold")
    return number


def candidates(reply: str) -> list[str]:
    """What a reply may mean as its JSON: all of it, else its code blocks, else its brackets."""
    reply = reply.strip().removeprefix("\ufeff")
    try:
        json.loads(reply)
    except (ValueError, RecursionError):
        blocks = [each[3] for each in _FENCED.finditer(reply) if each[2].lower() in ("", "json")]
        return blocks or [*_bracketed(_FENCED.sub("", reply))] or [reply]
    return [reply]


def _bracketed(text: str) -> Iterator[str]:
    """Only the outermost, so that a part of a broken value is never taken for the whole."""
    end = 0
    while opening := _OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in _STRING_OR_BRACKET.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not depth:
                end = token.end()
                break
        start = opening.start()
        if not (_OF_PROSE.match(found := text[start:end]) or text[start - 1 : start].isalnum()):
            yield found
