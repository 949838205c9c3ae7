"""The server's line to its engine: dialled at the first call, and again after it was given up."""

import argparse
import threading

from farhand_client.cli.target import resolve
from farhand_client.link.link import Link
from farhand_proto.conversations_pb2 import Place

# Less than the minute after which clients commonly give a call up.
_PATIENCE = 30


class Line:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._dialling = threading.Lock()
        self._open: tuple[Link, Place] | None = None

    @property
    def link(self) -> Link:
        return self._dialled()[0]

    @property
    def place(self) -> Place:
        return self._dialled()[1]

    def hang_up(self) -> None:
        """A link that has run out of patience dials no more."""
        with self._dialling:
            opened, self._open = self._open, None
        if opened:
            opened[0].close()

    def _dialled(self) -> tuple[Link, Place]:
        with self._dialling:
            if not self._open:
                target = resolve(self._args)
                self._open = target.link(_PATIENCE), target.place(self._args.workspace)
            return self._open
