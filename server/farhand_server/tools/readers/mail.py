"""A message as Gmail gives it raw: its headers, its text and the names of its attachments."""

import base64
import json
import re
from collections.abc import Iterator
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import getaddresses
from typing import Any

from farhand_server.tools.readers.charsets import decoded
from farhand_server.tools.readers.pieces import shortened

_HEADERS = ("from", "reply-to", "date", "subject")
_LONGEST = 1_000_000


def read(data: bytes) -> dict[str, Any]:
    mail = message_from_bytes(base64.urlsafe_b64decode(json.loads(data)["raw"] + "=="))
    attachments: list[str] = []
    text = "\n\n".join(filter(None, _texts(mail, attachments)))
    people = {
        name: [address for _, address in getaddresses([*map(str, mail.get_all(name, ()))])]
        for name in ("to", "cc")
    }
    headers = {name: _words(mail.get(name, "")) for name in _HEADERS}
    return {**headers, **people, "attachments": attachments, "text": shortened(text, _LONGEST)}


def _texts(part: Message, attachments: list[str]) -> Iterator[str]:
    kind, name = part.get_content_type(), part.get_filename()
    if part.is_multipart():
        inner = [each for each in part.get_payload() if isinstance(each, Message)]
        if kind == "multipart/alternative":
            # The plain one comes first, and some senders leave it blank.
            choices = ("\n\n".join(_texts(each, attachments)).strip() for each in inner)
            yield next(filter(None, choices), "")
            for each in inner[1:]:
                attachments += (_about(p) for p in each.walk() if p.get_filename())
            attachments[:] = dict.fromkeys(attachments)
            return
        for each in inner:
            if kind == "message/rfc822":
                lines = (f"{n.title()}: {_words(each[n])}" for n in _HEADERS if n in each)
                yield "\n".join(["[An enclosed message]", *lines])
            yield from _texts(each, attachments)
    elif name or part.get_content_disposition() == "attachment":
        attachments.append(_about(part))
    elif kind == "text/html":
        from farhand_server.tools.readers import page

        yield page.read(_bytes(part), "", part.get_content_charset(""), "")["text"]
    elif kind == "text/plain" or part.get_content_maintype() == "multipart":
        text = decoded(_bytes(part), part.get_content_charset(""), is_markup=False)
        yield text.replace("\r\n", "\n").strip()
    else:
        attachments.append(_about(part))


def _bytes(part: Message) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _about(part: Message) -> str:
    name = _words(part.get_filename("(no name)"))
    return f"{name} ({part.get_content_type()}, {len(_bytes(part)):,} bytes)"


def _words(header: Any) -> str:
    """With its encoded words decoded, by the names of character sets as senders really use them."""
    if isinstance(header, str) and not header.isascii():  # A file's name, decoded already.
        return header
    try:
        parts = decode_header(header)
    except HeaderParseError:
        return str(header)
    text = "".join(
        each if isinstance(each, str) else decoded(each, charset or "", is_markup=False)
        for each, charset in parts
    )
    return re.sub(r"\s+", " ", text).strip()
