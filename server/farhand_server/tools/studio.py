"""What the media tools need of the layers above them: providers, the ledger and rewind."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

MOST_BYTES = 256 << 20

# Takes one line.
Progress = Callable[[str], None]


class Studio(Protocol):
    """A kind is "image", "speech", "music" or "video"."""

    @property
    def may_outlast_the_call(self) -> bool:
        """False where a cap or an allowance must know the cost before the next step."""

    @property
    def cause(self) -> int:
        """The event of the call that is running."""

    def offers(self, kind: str) -> bool: ...

    def base_url(self, kind: str) -> str: ...

    def check(self, kind: str, wishes: Mapping[str, object]) -> None:
        """Raises Refusal if that may not be bought now."""

    async def buy(self, kind: str, wishes: Mapping[str, object], progress: Progress) -> bytes | str:
        """The file, or its URL. Raises Refusal."""

    def recording(self, path: Path, cause: int) -> AbstractAsyncContextManager[None]:
        """What is written to the file within this, a rewind can take back."""
