import numpy as np
import pytest

import napari_quboseg as qs
from napari_quboseg.energy.potts import Potts
from tests.potts_problems import listed_edges, noisy_blobs, random_problem


def chain_minimum(costs, weights):
    best = costs[0]
    for cost, weight in zip(costs[1:], weights, strict=True):
        best = cost + np.minimum(best, best.min() + weight)
    return best.min()


@pytest.mark.parametrize("n_classes", [3, 5, 40])
def test_one_round_solves_a_chain(n_classes):
    problem = random_problem(np.random.default_rng(0), (1, 500), n_classes)
    solution = qs.solve(problem, qs.MessagePassing(passes=2))
    lowest = chain_minimum(problem.costs[0], problem.edges.weights[1][0])
    assert solution.energy == pytest.approx(lowest, abs=1e-5)
    assert lowest - 1e-3 < solution.bound <= lowest


@pytest.mark.parametrize("shape", [(60, 50), (300, 301), (12, 13, 14)])
def test_the_bound_rises_to_the_exact_cut_and_never_passes_it(shape):
    problem, bounds = noisy_blobs(shape, 2, 0.8, 1), []
    solution = qs.solve(problem, qs.MessagePassing(tolerance=0), on_step=lambda progress: bounds.append(progress.bound))
    bounds, exact = [bound for bound in bounds if bound is not None], qs.solve(problem, qs.GraphCut()).energy
    assert bounds == sorted(bounds)
    assert exact * (1 - 1e-4) < solution.bound <= exact
    assert solution.energy == pytest.approx(exact, rel=1e-4)


def test_a_brief_solve_makes_a_few_rounds_unless_a_tolerance_is_set():
    problem = noisy_blobs((64, 64), 4, 1.5, 1.5)

    def energies(solver):
        steps = []
        solution = qs.solve(problem, solver, effort="brief", on_step=lambda step: steps.append(step.energy))
        assert solution.bound <= solution.energy
        return [*filter(None, steps), solution.energy]

    brief, full = energies(qs.MessagePassing()), energies(qs.MessagePassing(tolerance=1e-4))
    assert len(brief) == 7 < len(full)
    assert full[-1] <= brief[-1] < 1.02 * full[-1]
    with pytest.raises(qs.InputError, match="effort must be one of"):
        qs.solve(problem, effort="quick")


def test_a_grid_and_its_list_of_edges_agree():
    grid = noisy_blobs((50, 60), 4, 0.6, 1)
    first, second, weights = listed_edges(grid)
    graph = Potts.graph(grid.costs.reshape(-1, 4), np.column_stack([first, second]), weights)
    on_grid, on_graph = (qs.solve(problem, qs.MessagePassing(tolerance=0)) for problem in (grid, graph))
    assert on_graph.energy == pytest.approx(on_grid.energy, rel=1e-4)
    assert on_graph.bound == pytest.approx(on_grid.bound, rel=1e-4)


def test_more_passes_and_a_tolerance_narrow_the_gap():
    problem = noisy_blobs((64, 64), 4, 1.5, 1.5)
    solvers = [qs.MessagePassing(passes=4), qs.MessagePassing(), qs.MessagePassing(passes=600, tolerance=0)]
    gaps = [1 - solution.bound / solution.energy for solution in (qs.solve(problem, each) for each in solvers)]
    assert gaps[0] > gaps[1] > gaps[2]
    assert gaps[1] < 0.01
