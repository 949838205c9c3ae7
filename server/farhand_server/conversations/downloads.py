"""Reads a piece of a workspace file for a client."""

import os
import stat
from pathlib import Path

from farhand_proto.transfers_pb2 import GetReply
from farhand_proto.wire import MIB
from farhand_server.errors import Forbidden, Invalid, NotFound
from farhand_server.permissions.credentials import is_credential
from farhand_server.permissions.places import is_closed, is_within
from farhand_server.tools.tool import BadCall, resolve

_LARGEST_PIECE = 2 * MIB


def read_piece(
    workspace: Path, closed: tuple[Path, ...], typed: str, offset: int, length: int
) -> GetReply:
    try:
        path = resolve(workspace, typed)
    except BadCall as error:
        raise Invalid(str(error)) from None
    if not is_within(path, workspace):
        raise Forbidden(f"{typed} leads outside the workspace {workspace}.")
    if is_credential(path) or is_closed(path, closed):
        raise Forbidden(f"{typed} may hold credentials, so it stays on its machine.")
    try:
        handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError as error:
        raise NotFound(f"Cannot read {typed} in {workspace}: {error.strerror}.") from None
    try:
        found = os.fstat(handle)
        if not stat.S_ISREG(found.st_mode):
            raise Invalid(f"{typed} is not a file. For a folder, have the agent pack it first.")
        most = min(length or _LARGEST_PIECE, _LARGEST_PIECE)
        data = os.pread(handle, most, min(offset, found.st_size))
        found = os.fstat(handle)
    finally:
        os.close(handle)
    version = f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}"
    return GetReply(data=data, size=found.st_size, version=version)
