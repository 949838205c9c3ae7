"""The child process: holds itself to limits, runs one reader, and prints its answer as JSON."""

import importlib
import os
from typing import Any

from farhand_server.rlimits import MOST_MEMORY, answer_parent, limit_own_memory
from farhand_server.tools.readers.pieces import Unreadable

_LARGEST_FILE = 100 << 20


def _answer(reader: str, descriptor: int, options: dict[str, Any]) -> Any:
    read = importlib.import_module(f"{__package__}.{reader}").read
    limit_own_memory()
    try:
        if (size := os.fstat(descriptor).st_size) > _LARGEST_FILE:
            raise Unreadable(f"is over {_LARGEST_FILE >> 20} MB, which is the most that is read.")
        if not size:
            raise Unreadable("is empty.")
        return read(os.pread(descriptor, size, 0), **options)
    except Unreadable as error:
        return {"problem": str(error)}
    except MemoryError:
        return {"problem": f"takes more than {MOST_MEMORY >> 30} GB of memory to read."}
    except Exception as error:  # A parser given a damaged file may raise anything.
        return {"problem": f"is damaged, or too involved to read ({repr(error)[:200]})."}


if __name__ == "__main__":
    answer_parent(_answer)
