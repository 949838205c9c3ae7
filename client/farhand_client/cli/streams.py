"""Readies the standard streams: none is closed, any text prints, and no traceback does."""

import codecs
import io
import os
import sys

_IN_ASCII = str.maketrans("·─–…›‘’“”✓✗✂◆█", "---~>''\"\"+xx*#")


def prepare() -> None:
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        # The next file or socket would otherwise take its number, and be written to.
        if getattr(sys, name) is None:
            nowhere = os.open(os.devnull, os.O_RDWR)
            os.dup2(nowhere, number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", encoding="utf-8"))
    codecs.register_error("farhand", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="farhand")


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def catch_stray_errors() -> None:
    """Errors in threads, in finalisers and in libraries' logs, which no `except` of ours sees."""
    import logging
    import threading

    from farhand_client import crash
    from farhand_client.cli.output import say

    def tell(error: BaseException | None) -> None:
        if isinstance(error, Exception):
            say(crash.report(error))

    class LastResort(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tell(record.exc_info[1] if record.exc_info else None)

    threading.excepthook = lambda failed: tell(failed.exc_value)
    sys.unraisablehook = lambda failed: tell(failed.exc_value)
    logging.lastResort = LastResort(logging.ERROR)
