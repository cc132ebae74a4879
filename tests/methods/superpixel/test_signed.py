"""The paper's recipe."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage

import napari_quboseg as qs
from napari_quboseg.methods.superpixel.signed import signed_problem
from tests.measures import iou
from tests.scenes import ball, noisy

PAPER_SOLVER = qs.Neal(**qs.Superpixel.presets["paper"].solver_settings)


def small_graph(seed):
    rng = np.random.default_rng(seed)
    pairs = np.array([pair for pair in product(range(9), repeat=2) if pair[0] < pair[1] and rng.random() < 0.5])
    return rng.random(9), pairs, 0.3


def papers_qubo(means, pairs, sigma, alpha=10):
    """Algorithm 1, step by step."""
    costs = np.array([-(1 - np.exp(-((means[k] - means[m]) ** 2) / (2 * sigma**2))) for k, m in pairs])
    weights = 2 * (costs - costs.min()) / (costs.max() - costs.min()) - 1
    linear, quadratic = np.zeros(len(means)), np.zeros((len(means),) * 2)
    for (k, m), w in zip(pairs, weights, strict=True):
        linear[[k, m]] += (1 + 2 * alpha) * w
        quadratic[k, m] += -2 * (1 + alpha) * w
        quadratic[[k, m], [k, m]] += -alpha * w
    return linear, quadratic


@pytest.mark.parametrize("seed", range(3))
def test_the_coefficients_equal_the_papers(seed):
    means, pairs, sigma = small_graph(seed)
    linear, quadratic = papers_qubo(means, pairs, sigma)
    bqm = signed_problem(means[:, None], pairs, sigma).to_bqm()
    np.testing.assert_allclose([bqm.linear[k] for k in range(9)], linear + quadratic.diagonal(), atol=1e-9)
    np.testing.assert_allclose([bqm.quadratic[k, m] for k, m in pairs], quadratic[tuple(pairs.T)], atol=1e-9)
    assert bqm.offset == 0


@pytest.mark.parametrize("solver", [None, PAPER_SOLVER], ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_the_minimum_equals_brute_force(seed, solver):
    means, pairs, sigma = small_graph(seed)
    linear, quadratic = papers_qubo(means, pairs, sigma)
    least = min(x @ quadratic @ x + linear @ x for x in map(np.array, product((0, 1), repeat=9)))
    assert qs.solve(signed_problem(means[:, None], pairs, sigma), solver).energy == pytest.approx(least)


def test_sixty_superpixels_match_the_pixel_baseline_with_a_thirtieth_of_its_variables():
    truth = ball((256, 256), (120, 135), 60)
    image = noisy(ndimage.gaussian_filter(truth * 1.0, 1), 0.04)
    ours = qs.segment(image, qs.Superpixel.paper(), solver=PAPER_SOLVER)
    baseline = qs.segment(image, qs.Superpixel.paper(grid=42), solver=PAPER_SOLVER.replace(reads=2))
    assert iou(ours.labels == 2, truth) > max(iou(baseline.labels == 2, truth), 0.76)
    assert baseline.exhibits.facts["Variables"] == "1,764, against 65,536 at pixel level"
    assert baseline.exhibits.facts["Edges"] == "3,444, against 130,560 at pixel level"
    assert 45 <= int(ours.exhibits.facts["Superpixels"]) <= 70


def test_the_rim_decides_which_side_is_the_object():
    truth = ball((80, 80), (40, 40), 22)
    labels = qs.segment(noisy(-1.0 * truth, 0.03), qs.Superpixel.paper(single_object=True)).labels
    assert iou(labels == 2, truth) > 0.95


def test_a_graph_cut_refuses_it_and_it_has_no_model():
    image = noisy(ball((40, 40), (20, 20), 12), 0.05)
    with pytest.raises(qs.InputError, match="negative"):
        qs.segment(image, qs.Superpixel.paper(), solver=qs.GraphCut())
    with pytest.raises(qs.InputError, match="no model"):
        qs.segment(image, qs.Superpixel.paper()).model.to_json()
