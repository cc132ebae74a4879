"""Graphs that are not grids: cut them into pieces that embed quickly, and find chains for each piece."""

import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from napari_quboseg.errors import SolverError
from napari_quboseg.solvers.background import finished
from napari_quboseg.solvers.qpu.chains import Chains
from napari_quboseg.solvers.qpu.chip import Chip, Tick

# The search takes about a second at this size, and grows much faster than the graph.
SPARSE_EDGES = 900
SPARSE_NODES = 600
# Past this mean degree, the search is slow and its chains are no shorter than a clique's.
DENSE_DEGREE = 12
CLIQUE_NODES = 100
REMEMBERED_EMBEDDINGS = 256

_remembered: dict[Hashable, list[list[int]]] = {}


def is_dense(couplings: sparse.csr_array) -> bool:
    size = couplings.shape[0]
    return couplings.nnz > DENSE_DEGREE * size or couplings.nnz == size * (size - 1)


def partition(couplings: sparse.csr_array, sweep: int, load: float) -> list[np.ndarray]:
    """Cut a graph that is `load` jobs' worth into pieces, grown breadth first from other seeds in every sweep."""
    size, rng = couplings.shape[0], np.random.default_rng(sweep)
    most, taken, order = ceil(size / ceil(load)), np.zeros(size, bool), []
    for seed in rng.permutation(size):
        frontier = deque([seed])
        while frontier:
            if not taken[node := frontier.popleft()]:
                taken[node] = True
                order.append(node)
                if len(order) % most == 0:
                    break
                neighbours = couplings.indices[couplings.indptr[node] : couplings.indptr[node + 1]]
                frontier.extend(rng.permutation(neighbours[~taken[neighbours]]))
    return [np.sort(order[start : start + most]) for start in range(0, size, most)]


def load_of(couplings: sparse.csr_array, chip: Chip) -> float:
    """Return how many jobs a graph fills. The limits are for a full-sized chip, and shrink with a smaller one."""
    size, n_qubits = couplings.shape[0], len(chip.qubits)
    if is_dense(couplings):
        return size / min(CLIQUE_NODES, 1.5 * np.sqrt(n_qubits))
    return max(couplings.nnz / 2 / min(SPARSE_EDGES, n_qubits / 2), size / min(SPARSE_NODES, n_qubits / 4))


class Embedder:
    """Finds chains on one chip, in a process that starts at the first search and ends with `close`."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self._process: subprocess.Popen[bytes] | None = None

    def chains_for(self, couplings: sparse.csr_array, tick: Tick) -> Chains | None:
        """Return chains that have a coupler for every edge of a graph, or None if none were found."""
        size, upper = couplings.shape[0], sparse.triu(couplings)
        edges = None if is_dense(couplings) else sorted(zip(upper.row.tolist(), upper.col.tolist(), strict=True))
        key = self._chip.fingerprint, size, None if edges is None else tuple(edges)
        if (chains := _remembered.get(key)) is None:
            if len(_remembered) >= REMEMBERED_EMBEDDINGS:
                _remembered.clear()
            chains = _remembered[key] = self._search((size, edges), tick)
        return Chains.listed(chains) if chains else None

    def _search(self, graph: tuple, tick: Tick) -> list[list[int]]:
        messages = [graph]
        if self._process is None:
            chip, program = self._chip, Path(__file__).with_name("miner.py")
            messages.insert(0, (chip.family, chip.shape, chip.qubits.tolist(), chip.couplers.tolist()))
            # Not multiprocessing, which would run the user's unguarded script again. -P keeps this folder off the path.
            self._process = subprocess.Popen(
                [sys.executable, "-P", program],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        try:
            return finished(partial(_exchange, self._process, messages), tick).result()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            process.kill()
            # Leaving the block closes the pipes, and what was half written has nowhere to go.
            with suppress(OSError), process:
                process.wait()


def _exchange(process: Any, messages: list[tuple]) -> list[list[int]]:
    try:
        process.stdin.write(b"".join(map(pickle.dumps, messages)))
        process.stdin.flush()
        return pickle.load(process.stdout)
    except (OSError, EOFError):
        raise SolverError(
            "The search for an embedding crashed. Check that minorminer imports, and try again."
        ) from None
