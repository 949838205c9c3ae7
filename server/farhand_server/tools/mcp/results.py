"""Turns what a server returned into bounded text and pictures for the model."""

import base64
import json
from collections.abc import Callable
from typing import Any

from farhand_proto.events_pb2 import Attachment
from farhand_proto.words import count
from farhand_server.tools.readers.child import read_bytes_apart
from farhand_server.tools.tool import MOST_TEXT, Failure, Result
from farhand_server.workspaces.attachments import Attachments

_MOST_IMAGES = 4


async def result_of(
    returned: dict[str, Any], pictures: Attachments | None, conceal: Callable[[str], str]
) -> Result:
    texts: list[str] = []
    images: list[Attachment] = []
    blocks, room = returned.get("content", []), _MOST_IMAGES
    for block in blocks:
        inner = block.get("resource", block)
        kind, uri = inner.get("mimeType", ""), inner.get("uri", "")
        if "text" in inner:
            texts.append(f"[Resource {uri}]\n{inner['text']}" if uri else inner["text"])
        elif block["type"] == "resource_link":
            about = " ".join(filter(None, (inner.get("name"), inner.get("description"))))
            texts.append(f"[Link to the resource {uri}] {about}")
        else:
            data = _decoded(inner.get("data") or inner.get("blob") or "")
            what = " ".join(filter(None, (uri, kind or "data")))
            if kind.startswith("image/") and pictures and room:
                room -= 1
                try:
                    text, image = await _picture(data, what, pictures)
                    images.append(image)
                except Failure as failure:
                    text = f"[{failure}]"
                texts.append(text)
            elif kind.startswith("text/") or kind.endswith("json"):
                texts.append(f"[Resource {uri}]\n{data.decode(errors='replace')}")
            else:
                texts.append(f"[{what} of {len(data):,} bytes, which cannot be shown]")
    if (structured := returned.get("structuredContent")) is not None:
        said = [block["text"] for block in blocks if block["type"] == "text"]
        if not _repeats(structured, said):
            texts.append(json.dumps(structured, ensure_ascii=False))

    text = conceal("\n".join(texts)) or "[It returned nothing.]"
    if (over := len(text) - MOST_TEXT) > 0:
        text = f"{text[:MOST_TEXT]}\n[{over:,} more characters are left out. Ask for less.]"
    if returned.get("isError"):
        return Result(text, failed=True, summary="failed", images=tuple(images))
    summary = count(len(images), "image") if images else count(text.count("\n") + 1, "line")
    return Result(text, summary=summary, images=tuple(images))


def _repeats(structured: Any, said: list[str]) -> bool:
    """Whether the text says the same, as the protocol advises. Some SDKs wrap it in one key."""
    values: list[Any] = []
    for text in said:
        try:
            values.append(json.loads(text))
        except (ValueError, RecursionError):
            values.append(text)
    wrapped = list(structured.values()) if isinstance(structured, dict) else []
    forms = [*values, *said, values, said] if said else []
    return structured in forms or (len(wrapped) == 1 and wrapped[0] in forms)


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        return b""


async def _picture(data: bytes, what: str, pictures: Attachments) -> tuple[str, Attachment]:
    """Raises Failure. One that an API refused would fail every later request."""
    picture = await read_bytes_apart("picture", data, what)
    kept = await pictures.keep(f"image{picture['suffix']}", base64.b64decode(picture["data"]))
    return f"[{what} follows: {picture['about']}]", kept
