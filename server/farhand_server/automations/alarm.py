"""One timer for all that waits for a time on the wall clock."""

import asyncio
import heapq
from collections.abc import Callable

# Timers stand still while a machine sleeps, and take no notice when its clock is set. So while
# anything waits, the clock is read this often, at a cost that does not depend on how many do.
_LOOK_SECONDS = 60


class Alarm:
    """`wake` is called once a name's time has come, and early if the clock is set back."""

    def __init__(self, clock: Callable[[], int], wake: Callable[[str], object]) -> None:
        self._clock = clock
        self._wake = wake
        self._times: dict[str, int] = {}
        # An entry that `_times` no longer has is passed over.
        self._heap: list[tuple[int, str]] = []
        self._read = clock()
        self._timer: asyncio.TimerHandle | None = None

    def set(self, name: str, time: int) -> None:
        if self._times.get(name) != time:
            self._times[name] = time
            heapq.heappush(self._heap, (time, name))
            self._wind()

    def clear(self, name: str) -> None:
        if self._times.pop(name, None) is not None:
            self._wind()

    def ring(self) -> None:
        now = self._clock()
        woken = list(self._times) if now < self._read else []
        self._read = now
        while self._heap and self._heap[0][0] <= now:
            time, name = heapq.heappop(self._heap)
            if self._times.get(name) == time:
                del self._times[name]
                woken.append(name)
        self._wind()
        for name in woken:
            self._wake(name)

    def close(self) -> None:
        self._times.clear()
        self._wind()

    def _wind(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._heap and self._times.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        if self._heap:
            self._read = max(self._read, now := self._clock())
            seconds = min((self._heap[0][0] - now) / 1000, _LOOK_SECONDS)
            self._timer = asyncio.get_running_loop().call_later(seconds, self.ring)
