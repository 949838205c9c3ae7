"""What a letter may say, and how it is put before a person."""

from farhand_server.errors import Invalid
from farhand_server.outside import spelled

LONGEST = 8000


def checked(text: str) -> str:
    """The words as they go. Both ends do this, and the second finds nothing to change."""
    if len(text) <= 2 * LONGEST:
        text = spelled(text.replace("\r\n", "\n").lstrip("\ufeff")).strip()
    if not text:
        raise Invalid("There are no words to send.")
    if len(text) > LONGEST:
        raise Invalid(f"A message or a proposal may have {LONGEST:,} characters. Nothing was sent.")
    return text


def quoted(text: str) -> str:
    """No line of it can pass for one of the question's own."""
    return "\n".join(f"> {line}" for line in text.split("\n"))
