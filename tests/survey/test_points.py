import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reefsled.survey.pixels import PhotoError
from reefsled.survey.points import PointPlan, points_inside

LAYOUTS = ["random", "stratified", "grid"]
sides = st.integers(32, 6000)


@given(st.integers(1, 500), st.sampled_from(LAYOUTS), st.floats(0, 0.45), sides, sides)
def test_as_many_points_as_asked_lie_inside_the_margin(count, layout, margin, rows, cols):
    points = PointPlan(count, layout, margin).place(rows, cols, np.random.default_rng(0))
    size = np.array([rows, cols])
    assert points.shape == (count, 2)
    assert (points >= size * margin - 1).all() and (points < size * (1 - margin)).all()


@pytest.mark.parametrize("layout", ["random", "stratified"])
@pytest.mark.parametrize("count", [7, 50])
def test_every_part_of_the_photo_is_sampled_equally(layout, count):
    rng = np.random.default_rng(0)
    points = np.concatenate(
        [PointPlan(count, layout).place(300, 400, rng) for _ in range(40_000 // count)]
    )
    cells, *_ = np.histogram2d(*points.T, bins=4, range=[(0, 300), (0, 400)])
    np.testing.assert_allclose(cells, cells.mean(), rtol=0.07)


def test_a_grid_is_regular_and_a_stratum_holds_one_point():
    rng = np.random.default_rng(0)
    grid = PointPlan(12, "grid").place(300, 400, rng)
    np.testing.assert_allclose(grid, 50 + 100 * np.argwhere(np.ones((3, 4))), atol=1)
    strata = PointPlan(12, "stratified").place(300, 400, rng) // 100
    np.testing.assert_array_equal(strata, grid // 100)


def test_one_pixel_past_the_edge_is_moved_in():
    assert points_inside([(300, 400), (0, 0)], 300, 400).tolist() == [[299, 399], [0, 0]]


@pytest.mark.parametrize("point, hint", [((390, 10), "swapped"), ((500, 700), "resized")])
def test_points_outside_name_the_likely_cause(point, hint):
    with pytest.raises(PhotoError, match=hint):
        points_inside([point], 300, 400)
