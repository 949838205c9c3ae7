"""Wording that both ends share. It imports nothing."""


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def clipped(text: str, most: int) -> str:
    """At most `most` characters, the last of them an ellipsis if any were dropped."""
    return text if len(text) <= most else f"{text[: most - 1]}…"
