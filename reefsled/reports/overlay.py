"""A photo with its labelled points drawn on it. Needs nothing that the sled lacks."""

from __future__ import annotations

import colorsys
import io

from PIL import Image, ImageDraw, ImageFont

from reefsled.survey.pixels import Photo
from reefsled.survey.predictions import Predictions

_LEAST_SIDE_PX = 1400  # the picture is halved while its longer side stays above this


def overlay_jpeg(photo: Photo, found: Predictions) -> bytes:
    """A confident point is a dot; a deferred one is a ring, and its label ends in `?`."""
    side = max(photo.rows, photo.cols)
    shrink = max((by for by in (2, 4, 8) if side / by >= _LEAST_SIDE_PX), default=1)
    picture = Image.fromarray(photo.pixels(shrink))
    size = max(10, max(picture.size) // 85)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(size)
    for (row, col), best, deferred in zip(
        (found.points / shrink).tolist(), found.suggestions[:, 0], found.deferred, strict=True
    ):
        colour = tuple(round(255 * c) for c in colorsys.hsv_to_rgb(best * 0.382 % 1, 0.6, 1))
        radius = size / 2.5
        pen.circle((col, row), radius + 1, outline="black", width=4)
        pen.circle((col, row), radius, None if deferred else colour, colour, width=2)
        leftwards = col > picture.width * 0.85
        pen.text(
            (col + (-2 if leftwards else 2) * radius, min(max(row, size), picture.height - size)),
            " ".join(found.codes[best].split()) + "?" * bool(deferred),
            colour,
            font,
            anchor="rm" if leftwards else "lm",
            stroke_width=2,
            stroke_fill="black",
        )
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return file.getvalue()
