"""Altered copies of training patches, as another light, height or heading would give them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

# In stops, which are powers of two.
BRIGHTNESS_SPREAD = 0.25
COLOUR_CAST_SPREAD = 0.05
ZOOM_RANGE = 0.3


def random_zoom(rng: np.random.Generator) -> float:
    return float(2 ** rng.uniform(-ZOOM_RANGE, ZOOM_RANGE))


def altered(patches: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """RGB patches, each under its own light, and all turned by the same quarter turns."""
    stops = rng.normal(0, BRIGHTNESS_SPREAD, (len(patches), 1, 1, 1, 1))
    stops = stops + rng.normal(0, COLOUR_CAST_SPREAD, (len(patches), 1, 1, 1, 3))
    lit = np.minimum(patches * np.exp2(stops, dtype=np.float32) + 0.5, 255).astype(np.uint8)
    return np.ascontiguousarray(np.rot90(lit, int(rng.integers(4)), axes=(2, 3)))
