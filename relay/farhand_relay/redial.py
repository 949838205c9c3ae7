"""When to dial again: the pause between tries, and noticing that the machine has slept."""

import random
import time

_EAGER_SECONDS = 120
_NAP_SECONDS = 3


def pause(outage: float) -> float:
    """Seconds before the next try, `outage` seconds into a cut.

    Short while somebody may be waiting at a screen, longer once it has lasted. The jitter keeps
    all who lost one relay from coming back together.
    """
    return random.uniform(0.1, 0.4) if outage < _EAGER_SECONDS else random.uniform(1, 4)


class Sleep:
    """Notices a suspend: the monotonic clock stands still through one, the wall clock does not."""

    def __init__(self) -> None:
        self._skew = time.time() - time.monotonic()

    def happened(self) -> bool:
        """Whether the machine has slept since the last look."""
        before, self._skew = self._skew, time.time() - time.monotonic()
        return self._skew - before > _NAP_SECONDS
