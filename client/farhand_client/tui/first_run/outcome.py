"""What came of first run."""

from typing import NamedTuple


class Outcome(NamedTuple):
    # A provider was stored, so the conversation should be opened afresh.
    connected: bool = False
    # The person would like to see the demo.
    demo: bool = False
    # What was set, for the chat to print.
    sentence: str = ""
