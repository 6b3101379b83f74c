"""Keep the pictures of the docs small."""

from __future__ import annotations

import io

from PIL import Image


def paletted(png: bytes, colours: int = 256) -> bytes:
    """The picture in few colours. 256 are enough for any plot, and fewer for one of lines alone."""
    small = io.BytesIO()
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    method = Image.Quantize.MEDIANCUT if colours == 256 else Image.Quantize.MAXCOVERAGE
    picture.quantize(colours, method, kmeans=int(colours == 256)).save(small, "PNG", optimize=True)
    return small.getvalue()
