"""The text of a PDF, by the page."""

import io
import re
import textwrap
from typing import Any

from pypdf import PageObject, PdfReader
from pypdf.errors import LimitReachedError, PyPdfError

from farhand_server.tools.readers.pieces import Unreadable, gather

_MOST_PAGES = 50
_SCANNED = "[No text, only a picture. It is probably a scan, which needs OCR.]"


def read(data: bytes, offset: int, layout: bool = False) -> dict[str, Any]:
    document = PdfReader(io.BytesIO(data))
    # Many are encrypted only to forbid changes, and open with no password.
    if document.is_encrypted and not document.decrypt(""):
        raise Unreadable("is encrypted. Ask the user for a copy without a password.")
    whole = len(document.pages)
    if offset > whole:
        raise Unreadable(f"ends at page {whole}.")
    numbers = range(offset, min(whole + 1, offset + _MOST_PAGES))
    pages = gather(
        f"[Page {number} of {whole}]\n{_text(document.pages[number - 1], layout)}"
        for number in numbers
    )
    last = offset + len(pages) - 1
    if last < whole:
        pages.append(f"[There is more. Go on with offset={last + 1}.]")
    span = f"pages {offset} to {last}" if last > offset else f"page {offset}"
    return {"text": "\n\n".join(pages), "summary": f"{span} of {whole}"}


def _text(page: PageObject, layout: bool) -> str:
    try:
        if "/Contents" not in page:
            text = ""
        elif layout:
            text = textwrap.dedent(page.extract_text(extraction_mode="layout"))
        else:
            text = page.extract_text()
        text = re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, text.splitlines()))).strip("\n")
        return "\n".join([text or (_SCANNED if page.images else "[No text.]"), *_fields(page)])
    except LimitReachedError:
        return "[This page unpacks to too much to read.]"
    except (PyPdfError, LookupError, ValueError, TypeError, AttributeError):
        return "[This page is damaged.]"


def _fields(page: PageObject) -> list[str]:
    """What was filled into a form is not part of the page's text."""
    widgets = (each.get_object() for each in page.annotations or ())
    fields = (w if "/T" in w else w.get("/Parent", w).get_object() for w in widgets)
    filled = (f"[Field {f['/T']}: {f['/V']}]" for f in fields if "/T" in f and f.get("/V"))
    return list(dict.fromkeys(filled))
