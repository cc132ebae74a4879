import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_quboseg as qs
from napari_quboseg.pipeline import chunked
from tests.measures import iou
from tests.scenes import coarse_speckle

THREE = qs.MRF(n_classes=3)


def vehicle(shadow=0.45, glare=1.5, seed=0):
    """Return a chip whose target's glare hides the near end of its shadow, and its labels."""
    truth = np.full((150, 150), 2)
    truth[42:80, 58:90], truth[80:94, 58:90] = 1, 3
    levels = np.array([0, shadow, 1, 6])[truth] + glare * ndimage.gaussian_filter((truth == 3) * 2.0, 7)
    return levels * coarse_speckle(truth.shape, seed=seed), truth


def least_overlap(labels, truth):
    return min(iou(labels == class_id, truth == class_id) for class_id in (1, 3))


@pytest.mark.parametrize(("shadow", "glare"), [(0.45, 1), (0.6, 1.5)])
@pytest.mark.parametrize("seed", range(3))
def test_a_shadow_reaches_its_target_through_the_glare(shadow, glare, seed):
    image, truth = vehicle(shadow, glare, seed)
    labels = qs.segment(image, THREE).labels
    assert least_overlap(labels, truth) > 0.65
    assert np.mean(labels[70:80, 62:86] == 2) < 0.05


@pytest.mark.parametrize(("angle", "zoom"), [(45, 1), (160, 1), (0, 1.5)])
def test_a_shadow_is_found_in_any_direction_and_in_coarser_speckle(angle, zoom):
    image, truth = (
        ndimage.zoom(ndimage.rotate(each, angle, reshape=False, order=order, mode="reflect"), zoom, order=order)
        for each, order in zip(vehicle(), (1, 0), strict=True)
    )
    assert least_overlap(qs.segment(image, THREE).labels, truth) > 0.65


def test_a_target_with_no_shadow_is_given_none():
    levels = np.ones((150, 150))
    levels[80:94, 58:90] = 6
    result = qs.segment(levels * coarse_speckle(levels.shape), THREE)
    assert iou(result.labels == 1, levels == 1) > 0.98


@pytest.mark.parametrize("water", ["river", "ponds"])
def test_water_beside_targets_is_not_joined_to_them(water):
    rows, columns = np.indices((200, 200))
    truth = np.full(rows.shape, 2)
    if water == "river":
        truth[abs(rows - columns) < 14] = 1
        truth[50:70, 95:115] = truth[130:150, 85:105] = 3
    else:
        truth[np.hypot(rows % 70 - 30, columns % 70 - 30) < 9] = 1
        truth[np.hypot((rows + 5) % 70 - 35, (columns + 40) % 70 - 35) < 7] = 3
    result = qs.segment(np.array([0, 0.35, 1, 3.5])[truth] * coarse_speckle(truth.shape), THREE)
    assert "shadows" not in result.exhibits.facts["Classes"]
    assert least_overlap(result.labels, truth) > 0.8


def test_a_saved_model_of_shadows_labels_chunks_as_it_does_the_whole(monkeypatch, tmp_path):
    monkeypatch.setitem(chunked.CHUNK_SIDE, 2, 233)
    images, truths = zip(*(vehicle(seed=seed) for seed in range(5)), strict=True)
    image = np.hstack(images)
    image[:30, :45] = np.nan
    whole = qs.segment(image, THREE)
    whole.model.save(tmp_path / "vehicles.json")
    lazy = qs.apply(da.from_array(image, 64), qs.Model.load(tmp_path / "vehicles.json")).labels
    assert least_overlap(whole.labels, np.hstack(truths)) > 0.65
    assert "shadows" in whole.exhibits.facts["Classes"]
    assert lazy.npartitions > 1
    assert np.mean(lazy.compute() == whole.labels) > 0.999


def test_a_model_of_shadows_finds_nothing_on_bare_ground():
    model = qs.segment(vehicle()[0], THREE).model
    assert np.mean(qs.apply(coarse_speckle((150, 150), seed=9), model).labels == 2) > 0.999


def test_a_ship_of_scatterers_is_one_piece_without_its_sidelobes():
    hull = np.zeros((200, 200), bool)
    hull[60:140, 90:112] = True
    levels = np.where(hull & (coarse_speckle(hull.shape, 1.2, seed=1) > 0.6), 9.0, 1.0)
    levels[99:101] += 5
    found = qs.segment(np.minimum(levels * coarse_speckle(hull.shape), 8)).labels == 2
    assert iou(found, hull) > 0.8
    assert ndimage.label(found)[1] == ndimage.label(~found)[1] == 1


def test_a_small_ship_survives_beside_a_large_one():
    levels = np.ones((400, 400))
    levels[50:250, 50:100] = levels[190:196, 200:224] = 6
    assert np.mean(qs.segment(levels * coarse_speckle(levels.shape)).labels[190:196, 200:224] == 2) > 0.7
