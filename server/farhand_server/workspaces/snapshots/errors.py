"""Why a snapshot cannot be taken or used. Each message is a sentence for the user."""

from farhand_server.errors import Refusal


class Unavailable(Refusal):
    """The workspace cannot be recorded or restored as things stand."""


class TooLarge(Unavailable):
    """The workspace is past a limit."""


class Stale(Unavailable):
    """A file changed between a plan and its use. Nothing was written."""
