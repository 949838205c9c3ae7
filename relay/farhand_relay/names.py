"""Fingerprints, the names that come from them, and pairing codes."""

import base64
import functools
import hashlib
import os
import re
import secrets
import unicodedata

from farhand_relay.errors import RelayError

SERVER_NAME = "farhand.invalid"

NAME_PATTERN = "[a-z]{1,20}-[a-z]{1,20}-[0-9]{1,4}"
FINGERPRINT_PATTERN = "[0-9a-f]{64}"
TOKEN_PATTERN = "[0-9a-f]{32}"


def der_of(certificate_pem: bytes) -> bytes:
    return base64.b64decode(certificate_pem.split(b"-----")[2])


def fingerprint_of(certificate_pem: bytes) -> str:
    return hashlib.sha256(der_of(certificate_pem)).hexdigest()


def name_of(fingerprint: str) -> str:
    firsts, seconds = _words()
    rest, number = divmod(int(fingerprint, 16), 90)
    rest, second = divmod(rest, len(seconds))
    return f"{firsts[rest % len(firsts)]}-{seconds[second]}-{number + 10}"


def parse_name(typed: str) -> str:
    name = "-".join(re.findall(r"[0-9]+|[^0-9 ]+", _spaced(typed)))
    if name.count("-") == 1:
        name = _split_words(name)
    if not re.fullmatch(NAME_PATTERN, name):
        raise RelayError(
            f"{typed[:60]!r} is not a machine's name. A name looks like otter-lamp-42; "
            '"farhand serve" prints it on that machine.',
            final=True,
        )
    return name


def parse_code(typed: str) -> str:
    code = _spaced(typed).replace(" ", "")
    if not re.fullmatch("[0-9]{6}", code):
        raise RelayError(
            'A pairing code has six digits. Type the one that "farhand serve" printed.', final=True
        )
    return code


def parse_fingerprint(typed: str) -> str:
    """A fingerprint, or any start of one."""
    start = _spaced(typed).replace(" ", "").replace(":", "")
    if not re.fullmatch("[0-9a-f]{0,64}", start):
        raise RelayError(
            f"{typed[:80]!r} is not a fingerprint. "
            'Give the start of the hex digits that "farhand serve" printed.',
            final=True,
        )
    return start


def new_code() -> str:
    return f"{secrets.randbelow(1_000_000):06}"


def _spaced(typed: str) -> str:
    """In lower case, with a space for each separator, those that chat programs put in too."""
    return re.sub(r"[\s_.\-\u2010-\u2015\u2212]", " ", unicodedata.normalize("NFKC", typed).lower())


def _split_words(name: str) -> str:
    """Puts the dash back between two words that were typed as one."""
    firsts, seconds = _words()
    for first in firsts:
        rest = name.removeprefix(first)
        if rest != name and rest.partition("-")[0] in seconds:
            return f"{first}-{rest}"
    return name


@functools.cache
def _words() -> tuple[list[str], list[str]]:
    # The lists are part of the protocol: any change to them renames every machine.
    with open(os.path.join(os.path.dirname(__file__), "words.txt"), encoding="ascii") as file:
        firsts, seconds = file.read().split("\n\n")
    return firsts.split(), seconds.split()
