"""Turns what a server returned into bounded text and pictures for the model."""

import base64
import hashlib
import json
from collections.abc import Callable
from typing import Any

from farhand_proto.events_pb2 import Attachment
from farhand_server.tools.tool import MOST_TEXT, Result, count
from farhand_server.workspaces.attachments import Attachments

_MOST_IMAGES = 4
# Anthropic takes 5 MB of base64.
_LARGEST_IMAGE = 3_750_000
_ENDINGS = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}


async def result_of(
    returned: dict[str, Any], attachments: Attachments, conceal: Callable[[str], str]
) -> Result:
    texts: list[str] = []
    images: list[Attachment] = []
    blocks = returned.get("content", [])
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
            if kind in _ENDINGS and 0 < len(data) <= _LARGEST_IMAGE and len(images) < _MOST_IMAGES:
                images.append(await _kept(data, f"image.{_ENDINGS[kind]}", attachments))
                texts.append(f"[{what}, which follows]")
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


async def _kept(data: bytes, name: str, attachments: Attachments) -> Attachment:
    sha256 = hashlib.sha256(data).hexdigest()
    await attachments.put(sha256, len(data), 0, data)
    return attachments.name([Attachment(sha256=sha256, name=name)])[0]
