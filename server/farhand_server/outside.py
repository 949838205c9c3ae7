"""Words from outside as data: on one line, with nothing in them that cannot be seen."""

import json
import re
import unicodedata
from typing import Any

_UNSEEN = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    "\U000e0000-\U000e007f]"
)
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp"}
# Variation selectors and fillers, which are in other categories and show nothing either.
_BLANK = "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
_BLANK += "\U000e0100-\U000e01ef]"
# Emoji and some scripts need these, one at a time.
_JOINERS = "\ufe0f\u200d|[\ufe0f\u200c\u200d]"


def json_line(value: object) -> str:
    return escaped(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def value_at(value: Any, path: str) -> Any:
    """What JSON of any shape holds at a path such as "user.login", or None."""
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def escaped(text: str) -> str:
    return _UNSEEN.sub(lambda found: json.dumps(found[0])[1:-1], text).replace("\x7f", "\\u007f")


def spelled(text: str) -> str:
    """For a person who agrees to words that leave: what they read is all that there is.

    Tabs and line feeds stay. A second pass finds nothing to change.
    """
    unseen = {each for each in {*text} - {"\t", "\n"} if _is_unseen(each)}
    spellings = {ord(each): ascii(each)[1:-1] for each in unseen}
    # Every other part is a joiner.
    parts = re.split(f"(?<=[^\\x00-\\x7f])({_JOINERS})", text)
    return "".join(
        part
        if at % 2 and parts[at - 1] and parts[at - 1][-1] not in unseen
        else part.translate(spellings)
        for at, part in enumerate(parts)
    )


def _is_unseen(character: str) -> bool:
    category = unicodedata.category(character)
    return category in _UNSEEN_CATEGORIES or bool(re.match(_BLANK, character))
