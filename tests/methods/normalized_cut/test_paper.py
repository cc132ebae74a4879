"""The paper's two 25x25 experiments. Its images are not published, so these follow its description."""

import numpy as np
import pytest

import napari_quboseg as qs
from tests.measures import matched_accuracy
from tests.scenes import noisy

ROWS, COLUMNS = np.indices((25, 25))
SEGMENTS = (COLUMNS >= 9) * (1 + (ROWS >= 12))
SHAPES = np.select(
    [
        (abs(ROWS - 6) <= 3) & (abs(COLUMNS - 6) <= 3),
        (ROWS - 7) ** 2 + (COLUMNS - 18) ** 2 <= 12,
        (ROWS < 22) & (abs(COLUMNS - 11) <= ROWS - 14),
    ],
    [1, 2, 3],
)


@pytest.mark.parametrize("cut", ["plain", "eigenvectors"])
def test_both_cuts_find_three_segments(cut):
    labels = qs.segment(noisy(SEGMENTS, 0.06), qs.NormalizedCut.paper(n_classes=3, cut=cut)).labels
    np.testing.assert_array_equal(labels, SEGMENTS + 1)


def test_the_plain_cut_cannot_part_shapes_of_equal_brightness():
    result = qs.segment(noisy(SHAPES > 0, 0.03), qs.NormalizedCut.paper(n_classes=4, cut="plain"))
    np.testing.assert_array_equal(result.labels == result.labels[0, 0], SHAPES == 0)
    assert len(np.unique(result.labels)) == 2
    assert "only 2 of the 4" in result.notes[0]


@pytest.mark.parametrize("n_classes", [4, None])
@pytest.mark.parametrize("recipe", [qs.NormalizedCut.paper, qs.NormalizedCut])
def test_the_normalized_cut_parts_them(recipe, n_classes):
    assert matched_accuracy(qs.segment(noisy(SHAPES > 0, 0.03), recipe(n_classes=n_classes)).labels, SHAPES) > 0.995


def test_the_spectrum_shows_four_parts():
    exhibits = qs.segment(noisy(SHAPES > 0, 0.03), qs.NormalizedCut.paper(n_classes=4)).exhibits
    values = exhibits.charts[0].series[0].y
    assert values[4] > 10 * values[3]
    second = exhibits.overlays[0].compute()
    assert max(np.ptp(second[shape == SHAPES]) for shape in range(4)) < 0.05
    assert exhibits.facts["Regions"] == "625"
