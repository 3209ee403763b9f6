"""Filter kernels: a Gaussian and its derivatives, sampled on a square of odd side."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Kernel = NDArray[np.float64]


def blur(side: int, sigma: float) -> Kernel:
    """A Gaussian that sums to 1."""
    bell = np.exp(-_radius_squared(side) / (2 * sigma**2))
    return bell / bell.sum()


def spot(side: int, sigma: float) -> Kernel:
    """The Laplacian of a Gaussian."""
    bell = blur(side, sigma)
    return bell * (_radius_squared(side) - 2 * sigma**2)


def oriented(side: int, sigma: float, order: int, turns: int, stretch: float = 1) -> list[Kernel]:
    """Edge (`order` 1) or bar (2) filters at `turns` angles, `stretch` times longer than wide."""
    row, col = np.indices((side, side)) - side // 2
    kernels = []
    for angle in np.arange(turns) * np.pi / turns:
        across = col * np.cos(angle) + row * np.sin(angle)
        along = row * np.cos(angle) - col * np.sin(angle)
        bell = np.exp(-(across**2 + (along / stretch) ** 2) / (2 * sigma**2))
        kernels.append(bell * (across if order == 1 else across**2 - sigma**2))
    return kernels


def balanced(kernel: Kernel, taper: Kernel | None = None) -> Kernel:
    """Zero mean and unit L1 norm. The mean is taken off evenly, or in the shape of `taper`."""
    centred = kernel - (kernel.mean() if taper is None else kernel.sum() * taper)
    return centred / np.abs(centred).sum()


def _radius_squared(side: int) -> NDArray[np.integer]:
    return np.square(np.indices((side, side)) - side // 2).sum(axis=0)
