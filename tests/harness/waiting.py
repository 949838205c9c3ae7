"""Waiting for something that another process does."""

import time

PATIENCE = 40


def until(look, what="", patience=PATIENCE):
    """The first true value of `look()`."""
    began = time.monotonic()
    while not (found := look()):
        waited = time.monotonic() - began
        assert waited < patience, f"gave up waiting for {what or look}"
        # A look may be a whole command, which would take the CPU from what it waits for.
        time.sleep(min(0.005 + waited / 2, 0.1))
    return found
