"""Gives a user's attached picture a copy that every model API takes, as view_image would."""

import base64
import contextlib
import os

from farhand_server.providers.attachments import image_type
from farhand_server.tools.readers.child import read_apart
from farhand_server.tools.tool import Failure
from farhand_server.workspaces.attachments import Attachments, fitted_beside


async def fit(attachments: Attachments, sha256: str) -> None:
    """One that cannot be read goes as it is, and the provider decides."""
    whole = attachments.bytes_of(sha256)
    if fitted_beside(whole).exists() or not image_type(str(whole)):
        return
    with whole.open("rb") as file, contextlib.suppress(Failure, FileExistsError):
        picture = await read_apart("picture", file.fileno(), sha256)
        kept = await attachments.keep(
            f"fitted{picture['suffix']}", base64.b64decode(picture["data"])
        )
        os.link(kept.path, fitted_beside(whole))
