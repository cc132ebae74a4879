"""What every recipe of the two methods that work on regions must do."""

import numpy as np
import pytest

import napari_quboseg as qs
from tests.measures import iou
from tests.scenes import ball, noisy

RECIPES = [
    qs.Superpixel(),
    qs.Superpixel(grid=30),
    qs.Superpixel(single_object=True),
    qs.Superpixel.paper(),
    qs.Superpixel.paper(single_object=True, refine=True),
    qs.NormalizedCut(),
    qs.NormalizedCut(n_classes=2),
    qs.NormalizedCut(n_classes=2, affinity="gaussian"),
    qs.NormalizedCut.paper(n_classes=2, n_regions=300),
    qs.NormalizedCut.paper(n_classes=2, n_regions=300, cut="plain"),
]
DISC = ball((60, 72), (28, 40), 17)
IMAGE = np.rint(40 * noisy(DISC, 0.06) + 60)

pytestmark = pytest.mark.parametrize("method", RECIPES, ids=repr)


def test_the_labels_do_not_depend_on_dtype_gain_or_offset(method):
    labels = qs.segment(IMAGE.astype(np.uint8), method).labels
    assert iou(labels == 2, DISC) > 0.93
    for other in (IMAGE * 1e-9, np.float32(IMAGE * 256 - 5000), IMAGE + 1e9):
        assert (qs.segment(other, method).labels == labels).mean() > 0.999


def test_a_hot_pixel_changes_next_to_nothing(method):
    image = IMAGE.copy()
    image[4, 5] = 1e12
    labels = qs.segment(image, method).labels
    assert iou(labels == labels[28, 40], DISC) > 0.93


def test_pixels_with_no_data_are_0_and_have_no_say(method):
    mask = ball(DISC.shape, (30, 38), 29)
    mask[25:28, 30:34] = False
    result = qs.segment(np.where(mask, IMAGE, np.nan), method)
    np.testing.assert_array_equal(result.labels == 0, ~mask)
    assert iou(result.labels == 2, DISC & mask) > 0.9
    np.testing.assert_array_equal(qs.segment(np.where(mask, IMAGE, 1e6), method, mask=mask).labels, result.labels)


def test_a_mask_in_hundreds_of_pieces(method):
    mask = np.random.default_rng(0).random(DISC.shape) < 0.3
    np.testing.assert_array_equal(qs.segment(IMAGE, method, mask=mask).labels > 0, mask)


def test_strokes_give_the_ids(method):
    strokes = np.zeros(DISC.shape, np.uint8)
    strokes[28, 32:48], strokes[3, 5:60] = 3, 7
    labels = qs.segment(IMAGE, method, scribbles=strokes).labels
    assert set(np.unique(labels)) == {3, 7}
    assert iou(labels == 3, DISC) > 0.9


def test_one_painted_class_and_a_count(method):
    strokes = np.zeros(DISC.shape, np.uint8)
    strokes[28, 32:48] = 5
    assert iou(qs.segment(IMAGE, method.replace(n_classes=2), scribbles=strokes).labels == 5, DISC) > 0.9


def test_colours_of_one_brightness_are_told_apart(method):
    image = noisy(np.where(DISC[..., None], [0.7, 0.4, 0.4], [0.3, 0.6, 0.6]), 0.01)
    labels = qs.segment(image, method, channel_axis=-1).labels
    assert iou(labels == labels[28, 40], DISC) > 0.9


def test_a_volume_with_thick_planes(method):
    truth = ball((14, 40, 40), (7, 19, 21), 11, spacing=(2, 1, 1))
    if method.name == "superpixel" and method.n_segments:
        method = method.replace(n_segments=300)
    assert iou(qs.segment(noisy(truth, 0.05), method, spacing=(2, 1, 1)).labels == 2, truth) > 0.8


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (2, 2), (30, 30), (5, 6, 7)])
def test_nothing_is_invented_in_a_flat_image(method, shape):
    result = qs.segment(np.full(shape, 7.0), method)
    assert (result.labels == 1).all()
    assert np.isfinite(result.confidence).all()


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (1, 40), (3, 3), (2, 30), (1, 9, 8), (2, 2, 2)])
def test_tiny_images_get_labels_confidence_and_exhibits(method, shape):
    result = qs.segment(np.random.default_rng(0).random(shape), method)
    assert result.labels.min() >= 1
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()
    assert all(overlay.compute().shape == shape for overlay in result.exhibits.overlays)


def test_confidence_is_lower_on_errors(method):
    result = qs.segment(noisy(DISC, 0.3), method)
    found = result.labels == np.bincount(result.labels[DISC]).argmax()
    assert result.confidence[found != DISC].mean() < result.confidence[found == DISC].mean()
