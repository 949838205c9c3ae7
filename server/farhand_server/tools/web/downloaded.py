"""What a GET brought, and the most that it may."""

from dataclasses import dataclass

from farhand_proto.wire import MIB
from farhand_server.tools.web.addresses import Target

# Of the body once it is decompressed.
MOST_BYTES, MOST_PDF_BYTES = 5 * MIB, 25 * MIB


@dataclass(frozen=True)
class Download:
    # Where the redirects ended.
    target: Target
    status: int
    media_type: str
    charset: str
    body: bytes
    # There was more than `body`.
    cut: bool
    location: str
    retry_after: str
