"""The energies of a run, as the plot shows them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_quboseg.energy.potts import gap_between


@dataclass(frozen=True)
class Solve:
    """One problem's falling energy. Energies of different solves are not comparable."""

    stage: str
    energies: tuple[float, ...] = ()
    bound: float | None = None

    @property
    def gap(self) -> float | None:
        """The most by which the last energy can exceed the optimum, as a share of it. None without a bound."""
        return None if self.bound is None or not self.energies else gap_between(self.energies[-1], self.bound)


@dataclass(frozen=True)
class Trace:
    solves: tuple[Solve, ...] = ()

    @property
    def energies(self) -> np.ndarray:
        return np.array([energy for solve in self.solves for energy in solve.energies])

    @property
    def starts(self) -> np.ndarray:
        """Where each solve begins in `energies`."""
        return np.cumsum([0, *(len(solve.energies) for solve in self.solves)])[:-1]


@dataclass(frozen=True)
class Step:
    """What `on_step` receives. Raising from the callback cancels the run."""

    stage: str
    trace: Trace
    fraction: float | None = None
    """The share of the frames or chunks that are done, when there are several."""
    preview: Callable[[], np.ndarray] | None = None
    """Returns a fresh array of the labels so far. Valid only during the callback."""


OnStep = Callable[[Step], None]
