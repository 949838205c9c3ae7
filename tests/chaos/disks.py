"""Small disks in memory, for a process with a mount namespace of its own."""

import contextlib
import errno
import os
import subprocess

_BYTES = 32 << 20


def mount(folder):
    folder.mkdir(parents=True)
    options = f"size={_BYTES},mode=700"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "chaos", folder], check=True)


@contextlib.contextmanager
def full(disk):
    room = os.statvfs(disk)
    assert room.f_blocks * room.f_frsize == _BYTES, f"{disk} is no disk of the campaign's"
    with open(ballast := disk / "ballast", "wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC
    try:
        yield
    finally:
        ballast.unlink()


@contextlib.contextmanager
def read_only(folder):
    subprocess.run(["mount", "--bind", "-o", "ro", folder, folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
