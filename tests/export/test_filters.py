import numpy as np
import pytest

from reefsled.export.paper import paper_bank
from tests.export.reference import fast_descriptors


def test_the_papers_kernels_have_zero_mean_and_unit_l1_norm():
    kernels = paper_bank()
    assert kernels.shape == (38, 73, 73)
    np.testing.assert_allclose(kernels.sum(axis=(1, 2)), 0, atol=1e-12)
    np.testing.assert_allclose(np.abs(kernels).sum(axis=(1, 2)), 1)


def test_flat_colour_has_no_spread_and_no_correlation():
    cells, _ = fast_descriptors(np.full((3, 35, 35, 3), (255, 51, 0)))
    assert cells[0, 0, 3:6] == pytest.approx([0] * 3, abs=1e-6)
    assert cells[0, 0, 9:] == pytest.approx([0.1] * 9 + [1] * 23)


@pytest.mark.parametrize("change", [np.rot90, np.flipud, np.fliplr])
def test_fast_descriptors_turn_and_mirror_with_the_photo(change):
    pixels = np.random.default_rng(0).integers(100, 120, (35, 35, 3))
    for upright, changed in zip(
        *(fast_descriptors(p[None]) for p in (pixels, change(pixels))), strict=True
    ):
        expected = change(upright.reshape(7, 7, -1))
        np.testing.assert_allclose(changed.reshape(7, 7, -1), expected, atol=1e-9)
