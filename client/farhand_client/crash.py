"""An exception that nobody expected: a sentence for the person, and the details in a file."""

import os
import sys
import time

_KEPT = 20


def report(error: BaseException) -> str:
    """Write the details where only the user can read them, and say where that is."""
    sentence = f"Farhand met a fault of its own ({type(error).__name__})."
    try:
        return f"{sentence} The details, for a bug report, are in {_write(error)}."
    except (OSError, RuntimeError) as failure:
        return f"{sentence} It said: {error}. The details could not be saved: {failure}."


def _write(error: BaseException) -> str:
    import tempfile
    import traceback

    from farhand_proto.home import Home
    from farhand_proto.version import VERSION

    home = Home.from_environment()
    folder = home.make(home.client / "faults")
    for old in sorted(folder.iterdir(), reverse=True)[_KEPT - 1 :]:
        old.unlink(missing_ok=True)
    descriptor, path = tempfile.mkstemp(".txt", time.strftime("%Y%m%d-%H%M%S-"), folder)
    # No arguments and no variables: either may hold a key or a private prompt.
    with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
        system = os.uname()
        print(f"Farhand {VERSION}, {system.sysname} {system.release}", file=file)
        print(f"Python {sys.version}", file=file)
        traceback.print_exception(error, file=file)
    return path
