"""Opens text files without hanging, and saves them without losing anything about them.

Paths come resolved, and no link is followed here: a job may have made one since they were judged.
"""

import contextlib
import errno
import hashlib
import os
import stat
import sys
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import BinaryIO

from farhand_server.permissions.places import spell
from farhand_server.tools.tool import Failure

LARGEST_CHANGE = 16 << 20
_LARGEST_HASHED = 1 << 20
# As far as git looks for a NUL.
_SNIFFED = 8000
# The file can be written, but no other can take its place: a closed folder, another user's file,
# an attribute that we may not set, or a mount point.
_IRREPLACEABLE = (errno.EACCES, errno.EPERM, errno.ENOTSUP, errno.EBUSY, errno.EROFS, errno.EINVAL)


@contextlib.contextmanager
def _folder_of(path: Path, *, create: bool = False) -> Iterator[int]:
    flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open("/", flags)
    try:
        for name in path.parts[1:-1]:
            if create and not os.access(name, os.F_OK, dir_fd=folder):
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            above, folder = folder, os.open(name, flags, dir_fd=folder)
            os.close(above)
        yield folder
    finally:
        os.close(folder)


def _open(path: Path, flags: int) -> int:
    with _folder_of(path) as folder:
        return os.open(path.name, flags | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=folder)


def open_file(path: Path) -> BinaryIO:
    # Merely opening a device or a FIFO can block or have an effect.
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise Failure(f"{spell(path)} is a directory. Use ls to list it.")
    if not stat.S_ISREG(mode):
        raise Failure(f"{spell(path)} is a pipe, socket or device, not a file.")
    return os.fdopen(_open(path, os.O_RDONLY), "rb")


def open_text(path: Path) -> BinaryIO:
    file = open_file(path)
    try:
        if b"\0" in os.pread(file.fileno(), _SNIFFED, 0):
            raise Failure(f"{spell(path)} is binary, or text that is not UTF-8. Use bash for it.")
    except BaseException:
        file.close()
        raise
    return file


def stamp(file: BinaryIO) -> Hashable:
    """Differs when the content does. File times alone are too coarse to show a quick change."""
    status = os.fstat(file.fileno())
    if status.st_size <= _LARGEST_HASHED:
        return hashlib.sha256(os.pread(file.fileno(), status.st_size, 0)).digest()
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def load(path: Path) -> tuple[bytes, Hashable]:
    """The content and stamp of a file that is about to be changed."""
    with open_text(path) as file:
        status = os.fstat(file.fileno())
        check_size(status.st_size)
        # The mode counts too, because root passes the access check on any file.
        if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
            raise Failure(f"{spell(path)} is read-only, so it was left as it is.")
        version = stamp(file)
        return file.read(), version


def check_size(size: int) -> None:
    if size > LARGEST_CHANGE:
        raise Failure(f"write and edit take files up to {LARGEST_CHANGE >> 20} MB. Use bash.")


def save(path: Path, content: bytes) -> Hashable:
    """Make `content` the file's, and return its new stamp."""
    try:
        before = path.lstat()
    except FileNotFoundError:
        return _replace(path, content, None)
    # A rename would part hard links, and only on Linux can Python carry attributes across.
    if stat.S_ISREG(before.st_mode) and before.st_nlink == 1 and sys.platform == "linux":
        try:
            return _replace(path, content, before)
        except OSError as error:
            if error.errno not in _IRREPLACEABLE:
                raise
    return _overwrite(path, content)


def drop_drafts(path: Path) -> None:
    """Remove what a write of `path` left beside it, as the engine was killed."""
    for draft in path.parent.glob(f".farhand-{'[0-9a-f]' * 12}.tmp"):
        draft.unlink(missing_ok=True)


def _replace(path: Path, content: bytes, before: os.stat_result | None) -> Hashable:
    draft = f".farhand-{os.urandom(6).hex()}.tmp"
    with _folder_of(path, create=True) as folder:
        flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
        descriptor = os.open(draft, flags, 0o600 if before else 0o666, dir_fd=folder)
        try:
            with os.fdopen(descriptor, "r+b", buffering=0) as file:
                _write_at(descriptor, content, 0)
                if before:
                    os.fchown(descriptor, before.st_uid, before.st_gid)
                    _copy_attributes(path, descriptor)
                    os.fchmod(descriptor, stat.S_IMODE(before.st_mode))
                os.fsync(descriptor)
                os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
                return stamp(file)
        except BaseException:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
            raise


def _overwrite(path: Path, content: bytes) -> Hashable:
    with os.fdopen(_open(path, os.O_RDWR), "r+b", buffering=0) as file:
        descriptor = file.fileno()
        old = file.read()
        try:
            # The growth goes first, so that a full disk shows before any old byte is touched.
            _write_at(descriptor, content[len(old) :], len(old))
            _write_at(descriptor, content[: len(old)], 0)
            os.fsync(descriptor)
        except OSError:
            with contextlib.suppress(OSError):
                file.truncate(len(old))
                _write_at(descriptor, old, 0)
            raise
        file.truncate(len(content))
        return stamp(file)


def _write_at(descriptor: int, content: bytes, offset: int) -> None:
    done = 0
    while done < len(content):
        done += os.pwrite(descriptor, memoryview(content)[done:], offset + done)


def _copy_attributes(source: Path, target: int) -> None:
    if sys.platform == "linux":
        try:
            wanted, inherited = os.listxattr(source), os.listxattr(target)
        except OSError as error:
            if error.errno == errno.ENOTSUP:
                return
            raise
        for name in set(inherited).difference(wanted):
            os.removexattr(target, name)
        for name in wanted:
            os.setxattr(target, name, os.getxattr(source, name))
