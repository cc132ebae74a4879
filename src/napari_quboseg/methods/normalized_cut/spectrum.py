"""The eigenvectors of a small dense affinity matrix."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from napari_quboseg.errors import SolverError

MOST_COUNTED = 12
# Gaps are ratios, and those between eigenvalues smaller than this mean nothing.
NEARLY_ZERO = 0.003


class Spectrum(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    """One in each column."""


def normalized_spectrum(affinity: np.ndarray, count: int) -> Spectrum:
    """Solve `(D - W) y = value * D y` for the `count` smallest values. The first is the constant vector's 0."""
    root = np.sqrt(affinity.sum(1))
    constant = root / np.linalg.norm(root)
    # Lifting the constant vector keeps it first, and out of the others, even when the graph falls into pieces.
    values, vectors = _leading(affinity / np.outer(root, root) + np.outer(constant, constant), count)
    return Spectrum(np.maximum(1 - values, 0), _oriented(vectors / root[:, None]))


def plain_spectrum(affinity: np.ndarray, sizes: np.ndarray, count: int) -> Spectrum:
    """Solve `W y = value * y` for the `count` largest values, as if each region were its `sizes` pixels."""
    root = np.sqrt(sizes)
    values, vectors = _leading(affinity / np.outer(root, root), count)
    return Spectrum(values, _oriented(vectors / root[:, None]))


def count_by_gap(affinity: np.ndarray) -> int:
    """Return how many eigenvalues come before the widest gap, and at least 2. Each nearly separate part adds one."""
    gaps = np.diff(np.log(normalized_spectrum(affinity, MOST_COUNTED + 1).values + NEARLY_ZERO))[1:]
    return 2 + int(gaps.argmax()) if len(gaps) else 2


def _leading(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric `matrix` is used up: LAPACK works on its transpose in place."""
    try:
        # All of them, since the driver for a subset can return too few when many eigenvalues are equal.
        values, vectors = linalg.eigh(matrix.T, driver="evd", overwrite_a=True)
    except linalg.LinAlgError as error:
        raise SolverError("The eigensolver did not converge. Change n_regions, or choose another affinity.") from error
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _oriented(vectors: np.ndarray) -> np.ndarray:
    """Scale each column so that its largest entry is +1, since an eigenvector's sign and length are arbitrary."""
    return vectors / vectors[np.abs(vectors).argmax(0), np.arange(vectors.shape[1])]
