"""The default recipe."""

import json

import dask.array as da
import dimod
import numpy as np
import pytest
from skimage import measure

import napari_quboseg as qs
from napari_quboseg.pipeline import chunked
from tests.measures import iou
from tests.scenes import ball, blobs, noisy


@pytest.mark.parametrize(
    ("shape", "n_classes", "sigma", "least"),
    [((128, 128), 2, 0.2, 0.999), ((200, 200), 2, 1, 0.96), ((200, 200), 4, 0.5, 0.97), ((24, 48, 48), 3, 0.4, 0.97)],
)
def test_noisy_blobs(shape, n_classes, sigma, least):
    truth = blobs(shape, n_classes, width=12)
    assert (qs.segment(noisy(truth, sigma), qs.Superpixel(n_classes=n_classes)).labels == truth + 1).mean() > least


def test_objects_far_smaller_than_a_superpixel_are_kept():
    truth = ball((256, 256), (128, 90), 80)
    truth[20:23, 220:223] = truth[100:200, 230] = True
    np.testing.assert_array_equal(qs.segment(noisy(truth, 0.05), qs.Superpixel()).labels, truth + 1)


def test_a_rare_class_is_found():
    truth = ball((400, 400), (100, 300), 6) | ball((400, 400), (250, 80), 7)
    assert iou(qs.segment(noisy(truth, 0.25), qs.Superpixel()).labels == 2, truth) > 0.9


def test_a_painted_class_may_hold_several_shades():
    truth = np.indices((60, 90))[1] // 30
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[30, [*range(5, 25), *range(65, 85)]], strokes[30, 35:55] = 1, 2
    labels = qs.segment(noisy(truth, 0.1), qs.Superpixel(), scribbles=strokes).labels
    assert (labels == 1 + (truth == 1)).mean() > 0.99


def test_the_settings_are_obeyed():
    truth = blobs((128, 128), 2)
    image = noisy(truth, 0.8)
    coarse = qs.segment(image, qs.Superpixel(n_segments=50, refine=False))
    superpixels = coarse.exhibits.overlays[0].compute()
    assert superpixels.max() == pytest.approx(50, rel=0.3)
    assert all(np.ptp(coarse.labels[superpixels == number]) == 0 for number in np.unique(superpixels))
    refined = qs.segment(image, qs.Superpixel(n_segments=50))
    assert (refined.labels == truth + 1).mean() > (coarse.labels == truth + 1).mean() + 0.005
    pieces = [measure.label(qs.segment(image, qs.Superpixel(smoothness=s)).labels).max() for s in (1, 100)]
    assert pieces[0] > pieces[1] == 1


@pytest.mark.parametrize("solver", [qs.MessagePassing(), qs.Anneal(), qs.Neal(), qs.SimulatedQPU()], ids=repr)
def test_every_solver_labels_the_superpixels(solver):
    truth = blobs((64, 64), 2)
    result = qs.segment(noisy(truth, 0.4), qs.Superpixel(), solver=solver)
    assert result.solver == solver
    assert (result.labels == truth + 1).mean() > 0.98


def test_the_solvers_answer_is_the_one_used():
    class AllZeros(dimod.Sampler):
        parameters = properties = {}  # noqa: RUF012

        def sample(self, bqm):
            return dimod.SampleSet.from_samples_bqm(dict.fromkeys(bqm.variables, 0), bqm)

    assert np.ptp(qs.segment(noisy(blobs((64, 64), 2), 0.1), qs.Superpixel(), solver=AllZeros()).labels) == 0


def test_a_saved_model_labels_an_image_that_lacks_a_class(tmp_path):
    truth = blobs((96, 96), 3)
    qs.segment(noisy(truth, 0.3), qs.Superpixel(n_classes=3)).model.save(tmp_path / "model.json")
    other = 1 + blobs((70, 110), 2, seed=1)
    assert (qs.apply(noisy(other, 0.3), qs.Model.load(tmp_path / "model.json")).labels == other + 1).mean() > 0.98


@pytest.mark.parametrize(("field", "value"), [("states", [0, 9]), ("whitening", [[1, 2]]), ("centres", [[], []])])
def test_a_damaged_model_is_refused(tmp_path, field, value):
    document = json.loads(qs.segment(noisy(blobs((40, 40), 2), 0.2), qs.Superpixel()).model.to_json())
    document["learned"][field] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(qs.InputError, match="damaged"):
        qs.Model.load(tmp_path / "model.json")


def test_fitting_on_several_images():
    truths = [blobs(shape, 2, seed=seed) for seed, shape in enumerate([(50, 70), (64, 40)])]
    model = qs.fit([noisy(truth, 0.4) for truth in truths], qs.Superpixel())
    assert (qs.apply(noisy(truths[0], 0.4, seed=5), model).labels == truths[0] + 1).mean() > 0.98


@pytest.mark.parametrize(
    ("shape", "side", "n_classes"), [((600, 700), 250, 2), ((500, 500), 190, 4), ((20, 40, 260), 90, 2)]
)
def test_chunks_equal_the_whole(monkeypatch, shape, side, n_classes):
    monkeypatch.setitem(chunked.CHUNK_SIDE, len(shape), side)
    image = noisy(blobs(shape, n_classes, width=7), 0.7)
    whole = qs.segment(image, qs.Superpixel(n_classes=n_classes))
    lazy = qs.apply(da.from_array(image), whole.model).labels
    assert lazy.npartitions > 1
    assert (lazy.compute() == whole.labels).mean() >= 0.9995
