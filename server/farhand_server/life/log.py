"""The engine's log: one private file and one older one, each of at most 2 MB."""

import io
import logging
import logging.handlers
import os

from farhand_proto.home import Home
from farhand_proto.wire import MIB


class _PrivateFile(logging.handlers.RotatingFileHandler):
    def _open(self) -> io.TextIOWrapper:
        os.close(os.open(self.baseFilename, os.O_CREAT | os.O_WRONLY, 0o600))
        return super()._open()


def start_log(home: Home) -> None:
    file = _PrivateFile(home.log, maxBytes=2 * MIB, backupCount=1, errors="backslashreplace")
    logging.basicConfig(handlers=[file], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("farhand_server").setLevel(logging.INFO)
    logging.captureWarnings(True)
