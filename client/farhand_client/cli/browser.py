"""Waits for the end of a sign-in: from the browser or from the person, whichever is first."""

import os
import select
import time

from farhand_client.errors import Failure

_MOST_READ = 16384
# A sign-in's code lasts no longer.
_SECONDS = 600


class Return:
    def __init__(self) -> None:
        self._from_browser, self._to_here = os.pipe()

    def give(self, text: str) -> None:
        """For the thread that hears the browser."""
        os.write(self._to_here, f"{text}\n".encode())

    def wait(self, *, listening: bool = True) -> str:
        descriptors = [0, self._from_browser] if listening else [0]
        deadline = time.monotonic() + _SECONDS
        while descriptors and (left := deadline - time.monotonic()) > 0:
            for ready in select.select(descriptors, [], [], left)[0]:
                if not (data := os.read(ready, _MOST_READ)):
                    descriptors.remove(ready)
                elif line := data.decode("utf-8-sig", "replace").strip():
                    return line
        raise Failure("No code came from the sign-in. Run the command again.")
