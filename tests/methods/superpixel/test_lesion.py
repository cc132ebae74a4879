"""One object in a box."""

import imageio.v3 as iio
import numpy as np
import pytest
from scipy import ndimage

import napari_quboseg as qs
from napari_quboseg import samples
from tests.measures import iou
from tests.scenes import ball, noisy

ONE = qs.Superpixel(single_object=True)
SHAPE = (96, 128)


@pytest.mark.parametrize("contrast", [1, -1])
@pytest.mark.parametrize(("centre", "radius"), [((48, 64), 25), ((26, 98), 16), ((75, 22), 8), ((48, 64), 45)])
def test_bright_or_dark_anywhere_on_a_slope(contrast, centre, radius):
    truth = ball(SHAPE, centre, radius)
    image = noisy(contrast * ndimage.gaussian_filter(truth * 1.0, 1) + np.linspace(0, 1.5, SHAPE[1]), 0.2)
    assert iou(qs.segment(image, ONE).labels == 2, truth) > 0.9


def test_a_clear_object_need_not_be_convex():
    truth = ball(SHAPE, (48, 64), 36) & ~ball(SHAPE, (48, 80), 25)
    assert iou(qs.segment(noisy(truth, 0.1), ONE).labels == 2, truth) > 0.95


def test_a_faint_long_object_is_followed_to_its_ends():
    rows, columns = np.indices((128, 128)) - 64
    truth = ((rows + columns) / 80) ** 2 + ((rows - columns) / 18) ** 2 < 1
    assert iou(qs.segment(noisy(truth, 1.2), ONE).labels == 2, truth) > 0.82


def test_a_small_object_in_a_loose_box_is_not_blurred_away():
    truth = ball((128, 128), (45, 80), 4)
    assert iou(qs.segment(noisy(truth, 0.2), ONE).labels == 2, truth) > 0.93


def test_one_piece_is_kept_and_its_holes_are_filled():
    truth = ball(SHAPE, (48, 60), 26)
    image = noisy(truth & ~ball(SHAPE, (45, 55), 5) | ball(SHAPE, (15, 110), 8), 0.1)
    assert iou(qs.segment(image, ONE).labels == 2, truth) > 0.97


@pytest.mark.parametrize("painted", [1, 2])
def test_a_stroke_picks_the_object(painted):
    small = ball(SHAPE, (30, 100), 12)
    strokes = painted * ball(SHAPE, (30, 100), 3)
    labels = qs.segment(noisy(small | ball(SHAPE, (52, 45), 25), 0.1), ONE, scribbles=strokes).labels
    assert iou(labels == painted, small) > 0.9


def test_the_sample_lesion():
    sample = samples.lesion()
    assert iou(qs.segment(sample.image, ONE).labels == 2, sample.truth == 2) > 0.85


def test_real_masses(real_data):
    scores = [
        iou(qs.segment(iio.imread(path), ONE).labels == 2, iio.imread(mask) == 1)
        for path, mask in zip(
            *(sorted((real_data / "mias_roi" / kind).iterdir()) for kind in ("images", "masks")), strict=True
        )
    ]
    assert np.mean(scores) > 0.78


def test_what_it_cannot_do_is_said():
    image = noisy(ball(SHAPE, (48, 64), 25), 0.1)
    with pytest.raises(ValueError, match="two classes"):
        qs.Superpixel(single_object=True, n_classes=3)
    with pytest.raises(qs.InputError, match="3 are painted"):
        qs.segment(image, ONE, scribbles=np.indices(SHAPE)[0] % 4)
    with pytest.raises(qs.InputError, match="no model"):
        qs.apply(image, qs.segment(image, ONE).model)
    assert "Nothing in the box" in qs.segment(np.ones(SHAPE), ONE).notes[0]
