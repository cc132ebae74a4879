"""A two-class problem in the form that a chip takes."""

from dataclasses import dataclass
from typing import Self

import dimod
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from napari_quboseg.energy.potts import Potts

# Deciding goes on while a round settles at least this share of what is left, which keeps its work linear.
WORTH_ANOTHER_ROUND = 0.02


def symmetric(first: np.ndarray, second: np.ndarray, values: np.ndarray, size: int) -> sparse.csr_array:
    """Return the matrix with each value on both sides of the diagonal. Repeats add up, and zeros are left out."""
    half = sparse.csr_array((values, (first, second)), shape=(size, size))
    whole = half + half.T
    whole.eliminate_zeros()
    return whole


def edge_weights(problem: Potts) -> sparse.csr_array:
    """Return a problem's edges as a symmetric matrix over its nodes in flat order."""
    return symmetric(*problem.listed_edges(), problem.n_nodes)


@dataclass(frozen=True, eq=False)
class Ising:
    """The energy `biases @ s + s @ couplings @ s / 2` of spins that are -1 or 1, up to a constant."""

    biases: np.ndarray
    couplings: sparse.csr_array
    """Symmetric, with no stored zeros: an embedder would count them as edges."""

    @classmethod
    def of(cls, problem: Potts) -> Self:
        """State 0 is spin -1, and state 1 is spin 1."""
        costs = problem.costs.reshape(-1, 2).astype(float)
        return cls((costs[:, 1] - costs[:, 0]) / 2, edge_weights(problem) / -2)

    @classmethod
    def from_bqm(cls, bqm: dimod.BinaryQuadraticModel) -> Self:
        """The model's variables are the integers from 0."""
        biases, (first, second, values), *_ = bqm.spin.to_numpy_vectors(range(len(bqm)))
        return cls(biases, symmetric(first, second, values, len(biases)))

    def to_bqm(self, labels: np.ndarray | None = None) -> dimod.BinaryQuadraticModel:
        edges = sparse.triu(self.couplings)
        order = range(len(self)) if labels is None else labels.tolist()
        quadratic = edges.row, edges.col, edges.data
        return dimod.BQM.from_numpy_vectors(self.biases, quadratic, 0, dimod.SPIN, variable_order=order)

    def __len__(self) -> int:
        return len(self.biases)

    def energies(self, reads: np.ndarray) -> np.ndarray:
        """Return the energy of each row of spins."""
        return (reads * (self.biases + reads @ self.couplings / 2)).sum(-1)

    def part(self, kept: np.ndarray, spins: np.ndarray) -> Self:
        """Return the problem on the variables listed in `kept`, with the others held at their `spins`."""
        rows = self.couplings[kept]
        inner = rows[:, kept]
        return type(self)(self.biases[kept] + rows @ spins - inner @ spins[kept], inner)

    def grouped(self, owners: np.ndarray) -> Self:
        """Return the problem in which each variable takes the spin of its owner. Owners are numbered from 0."""
        edges, biases = sparse.triu(self.couplings), np.bincount(owners, self.biases)
        first, second = owners[edges.row], owners[edges.col]
        apart = first != second
        return type(self)(biases, symmetric(first[apart], second[apart], edges.data[apart], len(biases)))

    def decide(self, spins: np.ndarray, enough: int) -> tuple[np.ndarray, Self]:
        """Set in `spins` each variable whose bias outweighs all its couplings, as it is set in some minimum.

        That can decide its neighbours too, so it repeats, to save jobs, while more than `enough` variables are left.
        Returns those left, and their problem.
        """
        left, problem = np.arange(len(self)), self
        while True:
            decided = np.abs(problem.biases) >= abs(problem.couplings).sum(1)
            leaning = decided & (problem.biases != 0)
            spins[left[leaning]] = -np.sign(problem.biases[leaning])
            problem = problem.part(np.flatnonzero(~decided), spins[left])
            left = left[~decided]
            if len(left) <= enough or decided.mean() < WORTH_ANOTHER_ROUND:
                return left, problem

    def capped(self) -> Self:
        """Return a problem with the same minima, and no bias much larger than it needs to be to decide its variable."""
        if not self.couplings.nnz:
            return self
        strengths = abs(self.couplings)
        cap = strengths.sum(1) + strengths.max()
        return type(self)(self.biases.clip(-cap, cap), self.couplings)

    def components(self) -> np.ndarray:
        """Number the groups of variables that couplings join."""
        return connected_components(self.couplings, directed=False)[1]

    def merged(self, spins: np.ndarray, reads: np.ndarray) -> np.ndarray:
        """Return `spins` with the best parts of every read, which is no worse than `spins` or any read.

        Where a read differs, it does so in clusters that do not touch. Each is taken if it lowers the energy.
        """
        spins = spins.copy()
        for read in reads[np.argsort(self.energies(reads))]:
            differing = np.flatnonzero(read != spins)
            if differing.size:
                change = self.part(differing, spins)
                clusters = change.components()
                # Flipping a whole cluster leaves its inner couplings as they were.
                lowers = np.bincount(clusters, change.biases * read[differing]) < 0
                spins[differing[lowers[clusters]]] *= -1
        return spins
