"""A Potts energy as a QUBO, and the way back from a sample to states."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import dimod
import numpy as np
from numpy.typing import ArrayLike

from napari_quboseg.energy.potts import FREE, Potts

ONE_HOT_MARGIN = 0.01
"""How far the automatic one-hot weight exceeds the least safe one, in typical weights. More spoils the sampling."""
REPAIRED = "The best sample gave some nodes no class or several. Each took the class that suits it and its neighbours."


class Decoded(NamedTuple):
    states: np.ndarray
    repaired: int
    """How many nodes had no class or several."""

    @property
    def notes(self) -> tuple[str, ...]:
        return (REPAIRED,) if self.repaired else ()


@dataclass(frozen=True, eq=False)
class Encoding:
    """A QUBO whose variables are the integers from 0.

    With two classes, variable `v` is the state of node `nodes[v]`. With more, variable `v * K + k` says that node
    `nodes[v]` is in class `k`. A valid sample has the energy of the states that it stands for.
    """

    problem: Potts
    bqm: dimod.BinaryQuadraticModel
    nodes: np.ndarray
    """The flat index of each node that is not held."""

    def decode(self, sample: ArrayLike) -> Decoded:
        """Return the states for one bit per variable, in the variables' order."""
        problem, bits = self.problem, np.asarray(sample) > 0
        states = np.zeros(problem.shape, np.int16) if problem.held is None else problem.held.copy()
        if problem.n_classes == 2:
            states.flat[self.nodes] = bits
            return Decoded(states.astype(np.uint8), 0)
        bits = bits.reshape(-1, problem.n_classes)
        valid = bits.sum(1) == 1
        states.flat[self.nodes] = np.where(valid, bits.argmax(1), FREE)
        if not valid.all():
            # With the valid nodes held, each broken one takes the class that suits its own cost and its neighbours.
            states = problem.hold(states).cheapest()
        return Decoded(states.astype(np.uint8), int((~valid).sum()))

    def best_of(self, samples: dimod.SampleSet, most: int = 100) -> Decoded:
        """Decode the `most` samples of lowest QUBO energy, and return the one whose Potts energy is lowest."""
        rows = np.argsort(samples.record.energy, kind="stable")[: 1 if self.problem.n_classes == 2 else most]
        columns = np.argsort(np.fromiter(samples.variables, np.intp))
        decoded = map(self.decode, samples.record.sample[rows][:, columns])
        return min(decoded, key=lambda candidate: (self.problem.energy(candidate.states), candidate.repaired))


def count_variables(problem: Potts) -> int:
    """Return the number of variables in a problem's QUBO without building it."""
    return problem.n_free * (1 if problem.n_classes == 2 else problem.n_classes)


def count_couplings(problem: Potts) -> int:
    """Return the number of quadratic terms in a problem's QUBO without building it."""
    edges, n_classes = sum(np.count_nonzero(bundle.weights) for bundle in problem.edges), problem.n_classes
    return int(edges if n_classes == 2 else edges * n_classes + problem.n_free * math.comb(n_classes, 2))


def encode(problem: Potts, one_hot_weight: float | None = None) -> Encoding:
    """Return the QUBO of a problem, leaving out its held nodes.

    Parameters
    ----------
    problem : Potts
    one_hot_weight : float, optional
        The penalty on a node with no class or several; unused with two classes. By default each node gets half the
        sum of its edges' absolute weights and a small margin, which keeps every ground state valid.
    """
    free = np.ones(problem.shape, bool) if problem.held is None else problem.held == FREE
    number, (first, second, weights) = np.cumsum(free) - 1, problem.listed_edges()
    first, second = number[first], number[second]
    costs = problem.costs[free].astype(float)
    if problem.n_classes == 2:
        bqm = _two_class(costs, first, second, weights)
    else:
        bqm = _one_hot(costs, first, second, weights, one_hot_weight)
    bqm.offset += problem.offset
    return Encoding(problem, bqm, np.flatnonzero(free))


def _at_nodes(amounts: np.ndarray, first: np.ndarray, second: np.ndarray, n_nodes: int) -> np.ndarray:
    return np.bincount(first, amounts, n_nodes) + np.bincount(second, amounts, n_nodes)


def _two_class(
    costs: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray
) -> dimod.BinaryQuadraticModel:
    """An edge costs `weight * (x - y) ** 2`."""
    linear = costs[:, 1] - costs[:, 0] + _at_nodes(weights, first, second, len(costs))
    return dimod.BQM.from_numpy_vectors(linear, (first, second, -2 * weights), costs[:, 0].sum(), dimod.BINARY)


def _one_hot(
    costs: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray, one_hot_weight: float | None
) -> dimod.BinaryQuadraticModel:
    """An edge costs `weight / 2 * (x - y) ** 2` for each class, and a node `penalty * (sum(x) - 1) ** 2`."""
    n_nodes, n_classes = costs.shape
    if one_hot_weight is None:
        typical = np.median(np.abs(weights)) if weights.size else 1.0
        penalty = _at_nodes(np.abs(weights) / 2, first, second, n_nodes) + ONE_HOT_MARGIN * typical
    else:
        penalty = np.full(n_nodes, float(one_hot_weight))
    # With its least cost moved into the offset, a node gains nothing by taking no class.
    least = costs.min(1)
    linear = costs - least[:, None] + (_at_nodes(weights / 2, first, second, n_nodes) - penalty)[:, None]
    variables = np.arange(costs.size).reshape(costs.shape)
    lower, upper = np.triu_indices(n_classes, 1)
    quadratic = (
        np.concatenate([variables[first], variables[:, lower]], axis=None),
        np.concatenate([variables[second], variables[:, upper]], axis=None),
        np.concatenate([np.repeat(-weights, n_classes), np.repeat(2 * penalty, len(lower))]),
    )
    return dimod.BQM.from_numpy_vectors(linear.ravel(), quadratic, least.sum() + penalty.sum(), dimod.BINARY)
