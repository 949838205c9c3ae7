"""Mail addresses as a model writes them, made bare so that what is shown is who gets it."""

import re
from collections.abc import Iterable

from farhand_server.outside import json_line
from farhand_server.tools.tool import BadCall

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@([A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)")
_NAMED = re.compile(r"[^<>@\r\n]*<([^<>]*)>")


def bare(addresses: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(map(_bare, addresses))]


def _bare(typed: str) -> str:
    address = named[1] if (named := _NAMED.fullmatch(typed.strip())) else typed.strip()
    # Some programs decode "=?…?=" even in an address, and so would send to another.
    if len(address) > 254 or "=?" in address or not _ADDRESS.fullmatch(address):
        raise BadCall(
            f"{json_line(typed[:100])} is not one address in ASCII, such as ada@example.com. "
            "Nothing was done."
        )
    return address
