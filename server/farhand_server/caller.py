"""Who is calling."""

from collections.abc import Callable
from dataclasses import dataclass

from farhand_proto.roles_pb2 import Role


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role.ValueType
    # A paired device's; empty for an owner, who came through the engine's own socket.
    fingerprint: str = ""
    # Raises Forbidden if the device has been shut out since the call began.
    check: Callable[[], object] = lambda: None


def role_word(role: Role.ValueType) -> str:
    return Role.Name(role).removeprefix("ROLE_").lower()
