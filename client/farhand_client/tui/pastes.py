"""Large pastes, which stand in the draft as chips until it is sent."""

import re
from collections.abc import Iterator

_MOST_LINES = 10
_MOST_CHARACTERS = 1000
_CHIP = re.compile(r"\[paste \d+: [\d,]+ (?:lines|characters)\]")


class Pastes:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def fold(self, text: str) -> str:
        """What to put in the draft for a paste of `text`."""
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= _MOST_LINES and len(text) <= _MOST_CHARACTERS:
            return text
        size = f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters"
        chip = f"[paste {len(self._texts) + 1}: {size}]"
        self._texts[chip] = text
        return chip

    def unfold(self, draft: str) -> str:
        return _CHIP.sub(lambda chip: self._texts.get(chip[0], chip[0]), draft)

    def chips(self, draft: str) -> Iterator[re.Match[str]]:
        return (chip for chip in _CHIP.finditer(draft) if chip[0] in self._texts)

    def split(self, draft: str) -> list[str]:
        """What was typed and what was pasted, in turns: every second piece is a paste."""
        pieces, at = [], 0
        for chip in self.chips(draft):
            pieces += [draft[at : chip.start()], self._texts[chip[0]]]
            at = chip.end()
        return [*pieces, draft[at:]]

    def join(self, pieces: list[str]) -> str:
        return "".join(self.fold(piece) if n % 2 else piece for n, piece in enumerate(pieces))
