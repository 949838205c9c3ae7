"""The page's files, read once, and the policy that holds a browser to them."""

import base64
import hashlib
import posixpath
import re
import secrets
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).with_name("page")
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_IMPORT = re.compile(rb'(?:from|import) "(\.[^"]+)";')


class Asset(NamedTuple):
    body: bytes
    type: str


class Assets:
    def __init__(self) -> None:
        # New with each run, so a browser may keep the files, and has none that a stranger served.
        base = f"/{secrets.token_hex(8)}"
        self.files = {
            f"{base}/{path.relative_to(_FOLDER).as_posix()}": Asset(
                path.read_bytes(), _TYPES[path.suffix]
            )
            for path in sorted(_FOLDER.rglob("*"))
            if path.suffix in _TYPES
        }
        # Named up front, the modules load side by side, and not one import after another.
        scripts = self._imported_by(f"{base}/main.js", set())
        preloads = "".join(f'<link rel="modulepreload" href="{name}">' for name in sorted(scripts))
        index = (_FOLDER / "index.html").read_text("utf-8").replace("/BASE", base)
        self._index = index.replace("<!-- modules -->", preloads)

    def index(self, key: str = "") -> str:
        return self._index.replace("<!-- key -->", key and f'<meta name="key" content="{key}">')

    def policy(self, host: str) -> str:
        [imports] = re.findall(r'(?s)<script type="importmap">(.*?)</script>', self._index)
        digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
        rules = [
            "default-src 'none'",
            f"script-src 'self' 'sha256-{digest}'",
            "style-src 'self'",
            "img-src 'self' blob:",
            "media-src blob:",
            f"connect-src ws://{host}",
            "worker-src 'none'",
            "base-uri 'none'",
            "form-action 'none'",
            "frame-ancestors 'none'",
            "require-trusted-types-for 'script'",
            "trusted-types dompurify",
        ]
        return "; ".join(rules)

    def _imported_by(self, name: str, found: set[str]) -> set[str]:
        found.add(name)
        for path in _IMPORT.findall(self.files[name].body):
            if (other := posixpath.normpath(f"{name}/../{path.decode()}")) not in found:
                self._imported_by(other, found)
        return found
