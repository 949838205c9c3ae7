"""Makes a message and its files of an editor's prompt."""

import base64
import mimetypes
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from acp import schema

from farhand_client.cli.acp.editor import fenced
from farhand_client.cli.acp.folders import Folders
from farhand_client.errors import Failure
from farhand_client.link.transfers import as_attachment, check_attachments, read_attachment
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.events_pb2 import Attachment
from farhand_proto.wire import as_text, new_id

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
File = tuple[Attachment, bytes]

# Embedded text beyond this goes as files, which the model reads in pieces.
_MOST_INLINE = 100_000


def message_of(blocks: Sequence[Block], folders: Folders) -> tuple[SendRequest, list[File]]:
    words: list[str] = []
    context: list[str] = []
    files: list[File] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ImageContentBlock() | schema.AudioContentBlock():
                suffix = mimetypes.guess_extension(block.mime_type) or ""
                files.append(_decoded(f"{block.type}-{len(files) + 1}{suffix}", block.data))
            case schema.ResourceContentBlock():
                path = _path_of(block.uri)
                if path and not folders.for_engine(path):
                    files.append(read_attachment(path))
                words.append(_named(block.uri, folders))
            case schema.EmbeddedResourceContentBlock(resource=resource):
                words.append(name := _named(resource.uri, folders))
                leaf = PurePosixPath(unquote(urlsplit(resource.uri).path)).name or "context"
                if isinstance(resource, schema.BlobResourceContents):
                    files.append(_decoded(leaf, resource.blob))
                elif len(resource.text) + sum(map(len, context)) > _MOST_INLINE:
                    files.append(as_attachment(Path(leaf), as_text(resource.text).encode()))
                else:
                    context.append(f"{name}, as the editor has it:\n{fenced(resource.text)}")
    request = SendRequest(
        command_id=new_id(),
        text=as_text("\n\n".join([_joined(words), *context]).strip()),
        attachments=[attachment for attachment, _ in files],
    )
    check_attachments(request.attachments)
    if request.text.lower().split(maxsplit=1)[:1] == ["/compact"]:
        request.compact, request.text = True, request.text[len("/compact") :].strip()
    return request, files


def _joined(pieces: list[str]) -> str:
    """An editor cuts a sentence at each mention, and may or may not keep the spaces."""
    text = ""
    for piece in pieces:
        touches = text[-1:].strip("( \n\t") and piece[:1].strip(".,:;?!) \n\t")
        text += " " * bool(touches) + piece
    return text


def _path_of(uri: str) -> Path | None:
    parts = urlsplit(uri)
    return Path(unquote(parts.path)) if parts.scheme == "file" else None


def _named(uri: str, folders: Folders) -> str:
    if not (path := _path_of(uri)):
        return uri
    lines = urlsplit(uri).fragment
    return f"{folders.for_engine(path) or path.name}{lines and '#'}{lines}"


def _decoded(name: str, data: str) -> File:
    try:
        return as_attachment(Path(name), base64.b64decode("".join(data.split()), validate=True))
    except ValueError:
        raise Failure(f"The editor sent {name} as something other than base64.") from None
