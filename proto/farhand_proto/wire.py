"""Conventions of the API that the .proto files cannot state."""

import os
import time
from collections.abc import Iterable, Mapping

# Trailing metadata that marks an error as the engine's own answer, and not the link's failure.
ANSWERED = "farhand-answered"

# A client's user agent begins "farhand/VERSION (DEVICE)", with the device's name percent-encoded.
# The engine believes the name only from an owner; a paired device is known by its certificate.
USER_AGENT = "farhand/{version} ({device})"

MIB = 1 << 20
MAX_MESSAGE_BYTES = 1 * MIB
MAX_INPUT_BYTES = MIB // 2
MAX_ATTACHMENT_BYTES = 16 * MIB
MAX_ATTACHMENTS = 10
MAX_ATTACHED_BYTES = 32 * MIB
# A page holds at least one event, and the largest is a whole reply.
MAX_RPC_BYTES = 32 * MIB


def now() -> int:
    return time.time_ns() // 1_000_000


def new_id(length: int = 32) -> str:
    return os.urandom(length // 2).hex()


def is_path(program: str) -> bool:
    """Whether a saved program is given by its path, and not by its name."""
    return "/" in program or program.lower().endswith(".toml")


def pack_environment(variables: Mapping[str, str]) -> list[bytes]:
    return [os.fsencode(f"{name}={value}") for name, value in variables.items()]


def unpack_environment(variables: Iterable[bytes]) -> dict[str, str]:
    pairs = (
        os.fsdecode(variable).partition("=") for variable in variables if b"\0" not in variable
    )
    return {name: value for name, equals, value in pairs if name and equals}


def as_text(text: str) -> str:
    """`text` as a protobuf string can hold it: a lone surrogate becomes U+FFFD."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )
