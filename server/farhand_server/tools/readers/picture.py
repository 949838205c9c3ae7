"""A picture as every model API takes it: one upright, opaque PNG or JPEG, not too large.

It is always encoded afresh, which drops its metadata and any flaw that an API might refuse.
"""

import base64
import io
from typing import Any

from PIL import Image, ImageFile, ImageOps, ImageStat, UnidentifiedImageError

from farhand_server.tools.readers.pieces import Unreadable

# Anthropic refuses over 2,000 pixels a side once a request has 20 pictures, and over 32 MB in all.
LONGEST_SIDE = 1568
MOST_BYTES = 750_000
# Not all that Pillow knows: some of its readers run other programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "ICO", "AVIF", "PPM")
_MOST_PIXELS = 100_000_000


def read(data: bytes) -> dict[str, Any]:
    Image.MAX_IMAGE_PIXELS = _MOST_PIXELS // 2  # It refuses at twice this.
    # While it opens a file, this passes over an optional chunk's wrong checksum, as viewers do.
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        source = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise Unreadable(
            "is not a PNG, JPEG, GIF, WebP, AVIF, BMP, TIFF or ICO picture. Convert it with bash."
        ) from None
    except Image.DecompressionBombError:
        raise Unreadable(f"has over {_MOST_PIXELS:,} pixels. Make a smaller copy.") from None
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False
    kind, frames = source.format, getattr(source, "n_frames", 1)
    is_photo = kind in ("JPEG", "MPO")
    source.load()
    ImageOps.exif_transpose(source, in_place=True)
    about = f"{source.width}×{source.height} pixels"
    picture, background = _flattened(source)
    data, kind = _encoded(picture, lossless=not is_photo)
    notes = [
        f"scaled to {picture.width}×{picture.height}" * (picture.size != source.size),
        background and f"with {background} behind its transparent parts",
        f"the first of {frames} frames" * (frames > 1),
    ]
    return {
        "data": base64.b64encode(data).decode(),
        "suffix": ".png" if kind == "PNG" else ".jpg",
        "about": ", ".join(filter(None, [about, *notes])),
        "summary": f"{source.width}×{source.height}",
    }


def _flattened(source: Image.Image) -> tuple[Image.Image, str]:
    """In RGB and within bounds, and the colour that was put behind it, if any."""
    if source.mode.startswith("I"):  # A plain conversion would clip 16 bits to white.
        source = source.convert("I").point(lambda value: value / 257).convert("L")
    picture = source.convert("RGBA" if source.has_transparency_data else "RGB")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
    if picture.mode == "RGB" or (alpha := picture.getchannel("A")).getextrema() == (255, 255):
        return picture.convert("RGB"), ""
    light = alpha.getbbox() and ImageStat.Stat(picture.convert("L"), alpha).mean[0] > 200
    colour = "black" if light else "white"
    flat = Image.new("RGB", picture.size, colour)
    flat.paste(picture, mask=alpha)
    return flat, colour


def _encoded(picture: Image.Image, *, lossless: bool) -> tuple[bytes, str]:
    picture.info.clear()
    ways = [("PNG", 0)] * lossless + [("JPEG", quality) for quality in (85, 60, 35, 10)]
    for kind, quality in ways:
        picture.save(file := io.BytesIO(), kind, quality=quality)
        if file.tell() <= MOST_BYTES:
            return file.getvalue(), kind
    raise Unreadable("cannot be made small enough to send. Make a smaller copy.")
