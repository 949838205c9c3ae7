"""The text of a web page's bytes, by the names of character sets as browsers take them."""

import re

import webencodings

# In a <meta> tag, an XML declaration or a style sheet.
_DECLARED = re.compile(
    rb"""(?:<meta[^<>]*charset\s*=|\A<\?xml[^<>]*encoding\s*=|\A@charset)[\s"']*([\w:.-]+)""", re.I
)
_HEAD_BYTES = 16_384


def decoded(data: bytes, label: str, *, is_markup: bool) -> str:
    """A BOM counts first, then the `label` of the reply's header, then what markup says itself."""
    encoding = webencodings.lookup(label.encode("ascii", "replace").decode())
    if not encoding and is_markup and (found := _DECLARED.search(data[:_HEAD_BYTES])):
        encoding = webencodings.lookup(found[1].decode())
        if encoding and encoding.name.startswith("utf-16"):  # Then it could not have been read.
            encoding = None
    if not encoding or encoding.name == "windows-1252":
        # Many servers say Latin-1 of everything, and real Latin-1 is hardly ever sound as UTF-8.
        text = data.decode(errors="replace")
        unsound = text.count("\ufffd")
        sound = len(text) - len(text.encode("ascii", "ignore")) - unsound
        encoding = "utf-8" if sound >= unsound else "windows-1252"
    return str(webencodings.decode(data, encoding)[0])
