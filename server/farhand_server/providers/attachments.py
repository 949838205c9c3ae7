"""How a message's attachments are put to a model."""

import base64
import re
from pathlib import Path

from farhand_proto.events_pb2 import UserMessage
from farhand_server.workspaces.attachments import fitted_beside

# The four formats that the model APIs take, known by their first bytes and not by a file's name.
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def text_with_paths(message: UserMessage) -> str:
    lines = [f"[Attached file: {each.path} ({each.size} bytes)]" for each in message.attachments]
    return "\n".join(filter(None, [message.expanded or message.text, *lines]))


def image_type(path: str) -> str | None:
    """Its media type, if the file is an image and is still there."""
    try:
        with _as_sent(path).open("rb") as file:
            start = file.read(12)
    except OSError:
        return None
    return next((kind for kind, mark in _IMAGES.items() if re.match(mark, start)), None)


def image_data(path: str) -> bytes:
    return base64.b64encode(_as_sent(path).read_bytes())


def _as_sent(path: str) -> Path:
    return fitted if (fitted := fitted_beside(Path(path))).exists() else Path(path)
