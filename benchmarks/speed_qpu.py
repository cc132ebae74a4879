"""How close the simulated QPU comes to the optimum, and what a real chip would bill for the same jobs."""

from time import perf_counter

import numpy as np
from scipy.ndimage import gaussian_filter

import napari_quboseg as qs
from benchmarks.harness import Row

CASES = [(200, 2, 0.8, 1, 0.1, 0.01), (200, 4, 0.8, 1, 1, None), (100, 2, 1.5, 2, None, None)]
"""The side, the classes, the noise and the smoothness, and then the floor and the goal."""


def noisy_problem(side, n_classes, noise, smoothness):
    rng = np.random.default_rng(0)
    truth = np.argmax([gaussian_filter(rng.normal(size=(side, side)), 10) for _ in range(n_classes)], axis=0)
    image = truth + rng.normal(0, noise, truth.shape)
    return qs.Potts.grid((image[..., None] - np.arange(n_classes)) ** 2 / (2 * noise**2), smoothness)


def rows():
    for side, n_classes, noise, smoothness, floor, goal in CASES:
        problem, began = noisy_problem(side, n_classes, noise, smoothness), perf_counter()
        reference = "exact optimum" if n_classes == 2 else "bound"
        solution = qs.solve(problem, qs.SimulatedQPU(dead_qubits=0.05))
        seconds, report = perf_counter() - began, solution.qpu
        yield Row(
            f"SimulatedQPU, {side}x{side}, {n_classes} classes, noise {noise}: energy above the {reference}",
            100 * (solution.energy / solution.bound - 1),
            "%",
            floor,
            goal,
            f"5% dead qubits; {report.jobs} jobs, {report.qpu_seconds:.2f} s of modelled time, {seconds:.1f} s here",
            lower_is_better=True,
        )
