"""How a message's attachments are put to a model."""

import base64
import re
from pathlib import Path

from farhand_proto.events_pb2 import Attachment, UserMessage

# The four formats that the model APIs take, known by their first bytes and not by a file's name.
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def text_with_paths(message: UserMessage) -> str:
    lines = [f"[Attached file: {each.path} ({each.size} bytes)]" for each in message.attachments]
    return "\n".join(filter(None, [message.text, *lines]))


def image_url(attachment: Attachment) -> str | None:
    """A data: URL, if the file is an image and is still there."""
    try:
        data = Path(attachment.path).read_bytes()
    except OSError:
        return None
    kind = next((kind for kind, start in _IMAGES.items() if re.match(start, data)), None)
    return kind and f"data:{kind};base64,{base64.b64encode(data).decode()}"
