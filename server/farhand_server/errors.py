"""Why the engine says no. Each message is a sentence that names the cause and the fix."""

import errno
import os

BAD_PAGE = "That is not a next_page that the engine gave."
MAKE_ROOM = "Make room on that disk, and try again."
MAKE_WRITABLE = "Make it writable, and try again."
_DISK_FIXES = {errno.ENOSPC: MAKE_ROOM, errno.EDQUOT: MAKE_ROOM, errno.EROFS: MAKE_WRITABLE}


class Refusal(Exception):
    """The request is sound, but cannot be done as things stand."""


class Invalid(Refusal):
    """The request is wrong in itself."""


class NotFound(Refusal):
    """The request names something that is not there."""


class Forbidden(Refusal):
    """The caller may not have this."""


class Stopping(Refusal):
    """The engine is about to end. A client sends the same request to the next one."""


def disk_trouble(error: BaseException) -> str:
    """The sentence for a disk that is full or read-only, and "" for any other error."""
    if not (isinstance(error, OSError) and error.errno in _DISK_FIXES):
        return ""
    what = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes) else "a file"
    fix = _DISK_FIXES[error.errno]
    return f"Cannot write {what} on {os.uname().nodename}: {error.strerror}. {fix}"
