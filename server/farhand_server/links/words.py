"""What a letter may say, and how it is put before a person."""

import re
import unicodedata

from farhand_server.errors import Invalid

LONGEST = 8000
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp"}
# Variation selectors and fillers, which are in other categories and show nothing either.
_BLANKS = "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
_BLANK = re.compile(_BLANKS + "\U000e0100-\U000e01ef]")
# Emoji and some scripts need these, one at a time.
_JOINING = re.compile("(?<=[^\x00-\x7f])(\ufe0f\u200d|[\ufe0f\u200c\u200d])|[^\t\n -~]")


def checked(text: str) -> str:
    """With all that would not be seen spelled out: what a person reads is all that there is.

    Both ends do this, and the second finds nothing to change.
    """
    if len(text) <= 2 * LONGEST:
        text = _spelled(text.replace("\r\n", "\n").lstrip("\ufeff")).strip()
    if not text:
        raise Invalid("There are no words to send.")
    if len(text) > LONGEST:
        raise Invalid(f"A message or a proposal may have {LONGEST:,} characters. Nothing was sent.")
    return text


def quoted(text: str) -> str:
    """No line of it can pass for one of the question's own."""
    return "\n".join(f"> {line}" for line in text.split("\n"))


def _spelled(text: str) -> str:
    def spell(found: re.Match[str]) -> str:
        is_joining = found[1] and _is_seen(text[found.start() - 1])
        return found[0] if is_joining or _is_seen(found[0][0]) else ascii(found[0])[1:-1]

    return _JOINING.sub(spell, text)


def _is_seen(character: str) -> bool:
    return not (unicodedata.category(character) in _UNSEEN_CATEGORIES or _BLANK.match(character))
