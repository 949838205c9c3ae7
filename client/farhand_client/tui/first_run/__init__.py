"""First run: a model, then the daily limit. Like a place, it takes the whole terminal."""

from typing import NamedTuple

from farhand_client.tui.places.visit import Visit


class Outcome(NamedTuple):
    # A provider was stored, so the conversation should be opened afresh.
    connected: bool = False
    # The person would like to see the demo.
    demo: bool = False
    # What was set, for the chat to print.
    sentence: str = ""


async def first_run(here: Visit) -> Outcome:
    """Both pages, unless the person has skipped them before for this engine."""
    return Outcome()


async def connect(here: Visit) -> Outcome:
    """The model page alone."""
    return Outcome()
