"""What every request must be, whatever its method. Each method checks the rest."""

import math
import os
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, Message

from farhand_server.errors import Invalid

_LONGEST_FIELD = 65_536
_LONGEST_LIST = 2000
# Each field of such a name has a limit of its own, which its refusal is to name.
_PROSE = {"text", "choice", "outcome", "words", "input", "prompt", "instruction"}


def decoded(kind: type[Message], data: bytes) -> Any:
    try:
        request = kind.FromString(data)
    except DecodeError:
        raise Invalid(f"The request is not a {kind.DESCRIPTOR.full_name}.") from None
    _check(request, "")
    return request


def _check(message: Message, within: str) -> None:
    for field, held in message.ListFields():
        if field.type == field.TYPE_BYTES:  # An environment may have any number of variables.
            continue
        name = within + field.name
        if field.is_repeated and len(held) > _LONGEST_LIST:
            raise Invalid(f"The request's {name} may have {_LONGEST_LIST:,} entries.")
        for value in held if field.is_repeated else [held]:
            if field.message_type:
                _check(value, f"{name}.")
            elif fault := _fault(field, value):
                raise Invalid(f"The request's {name} {fault}.")


def _fault(field: FieldDescriptor, value: object) -> str:
    if isinstance(value, str) and len(value) > _LONGEST_FIELD and field.name not in _PROSE:
        return f"may have {_LONGEST_FIELD:,} characters"
    if isinstance(value, float) and not math.isfinite(value):
        return f"must be a number, and is {value}"
    if field.enum_type and value not in field.enum_type.values_by_number:
        machine = os.uname().nodename
        return f"is {value}, which Farhand on {machine} does not know. It may need an update"
    return ""
