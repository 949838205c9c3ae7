"""Packs this running Farhand into a wheel, since no index has it."""

import base64
import csv
import hashlib
import importlib.metadata
import importlib.util
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from farhand_client.errors import Failure
from farhand_proto.manual import pages
from farhand_proto.version import VERSION

NAME = f"farhand-{VERSION}-py3-none-any.whl"
_PACKAGES = ("farhand_proto", "farhand_relay", "farhand_server", "farhand_client")
_INFO = f"farhand-{VERSION}.dist-info"
_WHEEL = b"Wheel-Version: 1.0\nGenerator: farhand\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel() -> bytes:
    record, wheel = io.StringIO(), io.BytesIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (*_code(), *_metadata()):
            archive.writestr(name, data)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            rows.writerow((name, f"sha256={digest}", len(data)))
        rows.writerow((f"{_INFO}/RECORD", "", ""))
        archive.writestr(f"{_INFO}/RECORD", record.getvalue())
    return wheel.getvalue()


def _code() -> Iterator[tuple[str, bytes]]:
    folders = {package: _folder(package) for package in _PACKAGES}
    if (manual := pages.folder()).parent != folders["farhand_proto"]:
        folders["farhand_proto/docs"] = manual
    for place, folder in folders.items():
        for path in sorted(folder.rglob("*")):
            inner = path.relative_to(folder)
            if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in inner.parts):
                yield f"{place}/{inner}", path.read_bytes()


def _folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _metadata() -> Iterator[tuple[str, bytes]]:
    try:
        installed = importlib.metadata.distribution("farhand")
    except importlib.metadata.PackageNotFoundError:
        raise Failure(
            "This Farhand is not an installed package, so it cannot send itself. "
            "Install it here with pip, pipx or uv."
        ) from None
    # An editable install's metadata keeps the version that the clone had when it was installed.
    metadata = installed.read_text("METADATA") or ""
    metadata = re.sub(r"(?m)^Version: .*", f"Version: {VERSION}", metadata, count=1)
    yield f"{_INFO}/METADATA", metadata.encode()
    yield f"{_INFO}/entry_points.txt", (installed.read_text("entry_points.txt") or "").encode()
    yield f"{_INFO}/WHEEL", _WHEEL
