"""Tells a document's kind by its bytes, and hands it to that kind's reader."""

import io
import zipfile
from typing import Any

from farhand_server.tools.readers.pieces import Unreadable

_MOST_UNPACKED = 500 << 20
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OTHER = "is not a PDF, docx or xlsx file. Use read for text, and view_image for a picture."


def read(data: bytes, offset: int, sheet: str, layout: bool) -> dict[str, Any]:
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("is encrypted. Ask the user for a copy without a password.")
        raise Unreadable("is in an old Office format. Have it saved as docx or xlsx.")
    if not data.startswith(b"PK"):
        if b"%PDF-" not in data[:1024]:
            raise Unreadable(_OTHER)
        from farhand_server.tools.readers import pdf

        return pdf.read(data, offset, layout)
    # zipfile never unpacks more of a member than it declares.
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if sum(member.file_size for member in members) > _MOST_UNPACKED:
        raise Unreadable(f"unpacks to over {_MOST_UNPACKED >> 20} MB, which is too much to read.")
    folders = {member.filename.partition("/")[0] for member in members}
    if "word" in folders:
        from farhand_server.tools.readers import word

        return word.read(data, offset)
    if "xl" in folders:
        from farhand_server.tools.readers import workbook

        return workbook.read(data, offset, sheet)
    raise Unreadable(_OTHER)
