import numpy as np
import pytest

from reefsled.export.descriptors import paper_bank
from tests.export.reference import fast_descriptors


def test_the_papers_kernels_have_zero_mean_and_unit_l1_norm():
    kernels = paper_bank()
    assert kernels.shape == (38, 73, 73)
    np.testing.assert_allclose(kernels.sum(axis=(1, 2)), 0, atol=1e-12)
    np.testing.assert_allclose(np.abs(kernels).sum(axis=(1, 2)), 1)


def test_flat_colour_has_no_texture():
    descriptors = fast_descriptors(np.full((3, 35, 35, 3), (255, 51, 0)))
    assert descriptors[0, 0] == pytest.approx([0.4, 0.8, 0.6] + [0] * 4 + [0.01] * 4, abs=1e-6)


def test_fast_descriptors_hardly_depend_on_heading():
    patch = np.random.default_rng(0).integers(0, 256, (3, 35, 35, 3))
    upright = fast_descriptors(patch).reshape(3, 16, 16, -1)
    turned = fast_descriptors(np.rot90(patch, axes=(1, 2))).reshape(3, 16, 16, -1)
    assert np.abs(turned - np.rot90(upright, axes=(1, 2))).mean() < 1e-3
