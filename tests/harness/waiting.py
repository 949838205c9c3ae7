"""Waiting for something that another process does."""

import time

PATIENCE = 40


def until(look, what="", patience=PATIENCE):
    """The first true value of `look()`."""
    deadline = time.monotonic() + patience
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or look}"
        time.sleep(0.01)
    return found
