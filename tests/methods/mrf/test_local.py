import numpy as np
import pytest

import napari_quboseg as qs
from tests.measures import iou
from tests.scenes import ball, photographed

SHAPE = (120, 160)
CENTRES = [(35, 35), (35, 75), (85, 55), (80, 120)]
CELLS = [ball(SHAPE, centre, 15) for centre in CENTRES]
IMAGE = photographed(np.any(CELLS, axis=0))
LOCAL = qs.MRF(local=True)


def painted(background, *ids):
    scribbles = np.zeros(SHAPE, np.uint16)
    scribbles[10:13, 110:140] = background
    for label, centre in zip(ids, CENTRES, strict=False):
        scribbles[ball(SHAPE, centre, 3)] = label
    return scribbles


@pytest.mark.parametrize(("background", "ids"), [(1, (2,)), (2, (1,)), (1, (2, 2, 2)), (300, (7, 900, 7))])
def test_only_touched_objects_are_found_whichever_id_the_background_has(background, ids):
    labels = qs.segment(IMAGE, LOCAL, scribbles=painted(background, *ids)).labels
    expected = np.select(CELLS[: len(ids)], ids, background)
    assert all(iou(labels == label, expected == label) > 0.9 for label in (background, *ids))
    assert (labels[CELLS[-1]] == background).all()


def test_an_unpainted_class_is_the_background():
    result = qs.segment(IMAGE, qs.MRF(local=True, n_classes=2), scribbles=painted(0, 1))
    assert iou(result.labels == 1, CELLS[0]) > 0.9
    assert set(np.unique(result.labels)) == {1, 2}


def test_small_objects_far_apart_in_a_large_image_keep_their_outlines():
    shape, centres = (1500, 1500), [(200, 300), (1200, 1300)]
    cells = np.any([ball(shape, centre, 8) for centre in centres], axis=0)
    scribbles = 2 * np.any([ball(shape, centre, 2) for centre in centres], axis=0)
    scribbles[700:705, 600:900] = 1
    labels = qs.segment(photographed(cells | ball(shape, (200, 322), 8)), LOCAL, scribbles=scribbles).labels
    assert iou(labels == 2, cells) > 0.85


def test_a_scaled_volume():
    shape, spacing = (16, 70, 100), (3, 1, 1)
    cell, other = (ball(shape, (8, 35, column), 16, spacing) for column in (28, 68))
    scribbles = np.zeros(shape, np.uint8)
    scribbles[8, 33:37, 24:32], scribbles[8, 3:6, 10:60] = 2, 1
    labels = qs.segment(photographed(cell | other), LOCAL, scribbles=scribbles, spacing=spacing).labels
    assert iou(labels == 2, cell) > 0.88


def test_no_data_is_left_out():
    image = IMAGE.copy()
    image[:, :28] = np.nan
    labels = qs.segment(image, LOCAL, scribbles=painted(1, 2)).labels
    np.testing.assert_array_equal(labels == 0, np.isnan(image))
    assert iou(labels == 2, CELLS[0] & ~np.isnan(image)) > 0.9


def test_the_least_confident_pixels_hold_the_errors():
    result = qs.segment(photographed(np.any(CELLS, axis=0), 0.6), LOCAL, scribbles=painted(1, 2, 2))
    wrong = (result.labels == 2) != (CELLS[0] | CELLS[1])
    assert (result.confidence[wrong] <= np.quantile(result.confidence, 0.1)).mean() > 0.8
    assert result.exhibits.overlays[0].compute()[CELLS[0]].mean() > 0.7


def test_more_smoothness_gives_a_shorter_border():
    image = photographed(np.any(CELLS, axis=0), 0.6)
    rough, smooth = (
        qs.segment(image, qs.MRF(local=True, smoothness=s), scribbles=painted(1, 2)).labels for s in (0, 1)
    )
    assert np.count_nonzero(np.diff(smooth)) < np.count_nonzero(np.diff(rough))


@pytest.mark.parametrize("shape", [(1, 2), (1, 9), (2, 2), (30, 30)])
def test_a_flat_image_keeps_its_strokes(shape):
    scribbles = np.zeros(shape, np.uint8)
    scribbles[0, 0], scribbles[-1, -1] = 1, 2
    labels = qs.segment(np.zeros(shape), LOCAL, scribbles=scribbles).labels
    assert labels[[0, -1], [0, -1]].tolist() == [1, 2]


def test_it_needs_strokes():
    with pytest.raises(qs.InputError, match="Paint scribbles"):
        qs.segment(IMAGE, LOCAL)


def test_a_dab_is_enough_for_a_large_object():
    shape = (400, 400)
    disc, scribbles = ball(shape, (200, 200), 150), 2 * ball(shape, (170, 240), 3) + ball(shape, (15, 15), 3)
    assert iou(qs.segment(photographed(disc, 0.3), LOCAL, scribbles=scribbles).labels == 2, disc) > 0.97
