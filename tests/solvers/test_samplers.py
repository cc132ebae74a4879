"""`Neal`, and any other dimod sampler."""

import threading

import dimod
import neal
import numpy as np
import pytest
from dwave.cloud import Client

import napari_quboseg as qs
from napari_quboseg.energy.potts import Potts
from napari_quboseg.solvers.sampler import as_solver
from tests.potts_problems import noisy_blobs, optimum, random_problem


class Custom(dimod.Sampler):
    parameters = properties = ()

    def __init__(self, answer):
        self.answer = answer

    def sample(self, bqm):
        return self.answer(bqm)


def test_neal_with_the_superpixel_papers_schedule_comes_close_to_the_cut():
    problem = noisy_blobs((20, 20), 2, 0.7, 1)
    paper = qs.Neal(reads=3, sweeps=2000, beta_start=0.1, beta_end=4.2, schedule="linear")
    exact = qs.solve(problem).energy
    assert qs.solve(problem, paper).energy < 1.03 * exact
    assert qs.solve(problem, paper.replace(beta_end=0.1)).energy > 1.5 * exact


def test_a_weak_one_hot_weight_breaks_samples_and_the_result_says_so():
    problem = noisy_blobs((12, 12), 3, 0.7, 1)
    sound, weak = (qs.solve(problem, qs.Neal(reads=2, one_hot_weight=weight)) for weight in (None, 0.01))
    assert "no class or several" in weak.notes[0]
    assert sound.energy < weak.energy


def test_a_sampler_gets_a_seed_and_more_reads_when_thorough():
    problem, tracked = noisy_blobs((6, 6), 3, 1, 1), dimod.TrackingComposite(dimod.RandomSampler())
    for effort in ("usual", "thorough"):
        qs.solve(problem, tracked, effort=effort)
    assert [len(samples) for samples in tracked.outputs] == [10, 40]
    seeded = [qs.solve(problem, neal.SimulatedAnnealingSampler()) for _ in range(2)]
    assert np.array_equal(seeded[0].states, seeded[1].states)
    assert "SimulatedAnnealingSampler" in repr(seeded[0].solver)


def test_variables_may_come_back_in_any_order():
    def backwards(bqm):
        samples = dimod.ExactSolver().sample(bqm)
        order = list(samples.variables)[::-1]
        return dimod.SampleSet.from_samples_bqm((samples.record.sample[:, ::-1], order), bqm, sort_labels=False)

    problem = random_problem(np.random.default_rng(0), (2, 2), 3)
    assert qs.solve(problem, Custom(backwards)).energy == pytest.approx(optimum(problem))


def test_a_sampler_with_a_fixed_graph_gets_an_embedding():
    ring = dimod.StructureComposite(dimod.ExactSolver(), list("abcde"), ["ab", "bc", "cd", "de", "ae"])
    problem = random_problem(np.random.default_rng(1), (2, 2), 2)
    assert qs.solve(problem, ring).energy == pytest.approx(optimum(problem))


@pytest.mark.parametrize(
    ("answer", "message"), [(lambda bqm: 1 / 0, "Custom failed: division"), (dimod.NullSampler().sample, "no sample")]
)
def test_a_failing_sampler_is_named(answer, message):
    with pytest.raises(qs.SolverError, match=message):
        qs.solve(noisy_blobs((3, 3), 2, 1, 1), Custom(answer))


def test_a_slow_sampler_does_not_hold_up_a_cancel():
    began, release = threading.Event(), threading.Event()

    def cancel(progress):
        if began.is_set():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        qs.solve(noisy_blobs((3, 3), 2, 1, 1), Custom(lambda bqm: (began.set(), release.wait())), on_step=cancel)
    release.set()


def test_a_sampler_that_holds_a_cloud_client_is_billed_even_when_wrapped():
    remote = Custom(None)
    remote.client = Client.__new__(Client)
    assert as_solver(dimod.TruncateComposite(remote, 1)).billed
    assert not as_solver(dimod.TruncateComposite(Custom(None), 1)).billed


@pytest.mark.parametrize(("solver", "message"), [("graph-cut", "not 'graph-cut'"), (qs.GraphCut, r"Add \(\)")])
def test_anything_else_is_refused(solver, message):
    with pytest.raises(qs.InputError, match=message):
        qs.solve(Potts.grid(np.zeros((2, 2, 2)), 1), solver)
