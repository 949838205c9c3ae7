"""The system-call filter for bubblewrap: it shuts the ways out that no namespace covers."""

import errno
import socket
import struct
from functools import cache

# The audit architecture; socket and socketpair; add_key, request_key and keyctl.
MACHINES = {
    "x86_64": (0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": (0xC00000B7, 198, 199, (217, 218, 219)),
    "riscv64": (0xC00000F3, 198, 199, (217, 218, 219)),
}
# A ring can open sockets without the system call.
_IO_URING_SETUP = 425
_X32_BIT = 0x40000000
_AF_NETLINK = 16
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
# Offsets in struct seccomp_data, on a little-endian machine.
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000


@cache
def program(machine: str, *, unix_sockets: bool) -> bytes:
    """Classic BPF. Without `unix_sockets`, only connected pairs of them can be made."""
    architecture, make_socket, make_pair, keyring = MACHINES[machine]
    allow = _step(_RETURN, _ALLOW)
    refuse, absent = (_step(_RETURN, _ERRNO | code) for code in (errno.EPERM, errno.ENOSYS))

    def only(values: list[int]) -> bytes:
        return b"".join(_when(value, allow) for value in values) + refuse

    families = [socket.AF_INET, socket.AF_INET6, _AF_NETLINK, *[socket.AF_UNIX] * unix_sockets]
    steps = [
        _step(_LOAD, _ARCHITECTURE) + _step(_IF_EQUAL, architecture, yes=1) + absent,
        _step(_LOAD, _NUMBER) + _step(_IF_AT_LEAST, _X32_BIT, no=1) + absent,
        *(_when(number, absent) for number in (_IO_URING_SETUP, *keyring)),
        _when(make_socket, _step(_LOAD, _FIRST_ARGUMENT) + only(families)),
    ]
    if not unix_sockets:
        # One of a datagram pair can still send to any path.
        kind = _step(_LOAD, _SECOND_ARGUMENT) + _step(_AND, 0xF)
        steps.append(_when(make_pair, kind + only([socket.SOCK_STREAM, socket.SOCK_SEQPACKET])))
    return b"".join(steps) + allow


def _when(value: int, then: bytes) -> bytes:
    return _step(_IF_EQUAL, value, no=len(then) // 8) + then


def _step(code: int, value: int, yes: int = 0, no: int = 0) -> bytes:
    return struct.pack("=HBBI", code, yes, no, value)
