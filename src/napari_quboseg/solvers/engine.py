"""The one verb on a problem."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from napari_quboseg.energy.potts import Potts
from napari_quboseg.errors import InputError
from napari_quboseg.solvers.base import Engine, OnProgress, Request, Solution, Solver
from napari_quboseg.solvers.local import Argmin, LocalEngine

if TYPE_CHECKING:
    import dimod

    from napari_quboseg.solvers.qpu.report import Approve

SolverLike: TypeAlias = "Solver | Engine | dimod.Sampler | None"
Seed: TypeAlias = int | np.random.Generator | None


@contextmanager
def open_solver(solver: SolverLike, approve: "Approve | None" = None) -> Iterator[Engine]:
    """Make several calls one action, with one connection and one budget of QPU time.

    Pass what this yields as `solver`. `approve` is asked once, before the first billed job.
    """
    if isinstance(solver, Engine):
        yield solver
        return
    if solver is not None and not isinstance(solver, Solver):
        from napari_quboseg.solvers.sampler import as_solver

        solver = as_solver(solver)
    with closing(LocalEngine(None) if solver is None else solver.open(approve)) as engine:
        yield engine


def solve(
    problem: Potts,
    solver: SolverLike = None,
    *,
    start: ArrayLike | None = None,
    rng: Seed = 0,
    on_step: OnProgress | None = None,
    thorough: bool = False,
    steady: bool = False,
    brief: bool = False,
) -> Solution:
    """Minimise a Potts energy.

    Parameters
    ----------
    problem : Potts
    solver : a solver or any `dimod.Sampler`, optional
        By default, the fastest local solver that suits the problem.
    start : array of int, optional
        States to start from, for the solvers that can use them.
    rng : int or Generator
        The default is fixed, so a rerun repeats.
    on_step : callable, optional
        Receives a `Progress`. Raising from it cancels the solve.
    thorough : bool
        Asks a solver that samples for more reads.
    steady : bool
        Asks message passing to settle near-ties slowly, so that overlapping problems agree. It takes twice as long.
    brief : bool
        Asks message passing for a few fixed rounds, which suit a narrow band between held nodes.
    """
    if not isinstance(problem, Potts):
        raise InputError(f"solve takes a Potts problem, not {type(problem).__name__}. Build one with Potts.grid.")
    start = None if start is None else problem.with_held(problem.checked_states(start).astype(np.uint8, order="C"))
    with open_solver(solver) as engine:
        needs_solver = problem.has_edges and problem.n_classes > 1
        minimise = engine.minimise if needs_solver else Argmin().minimise
        request = Request(
            start, np.random.default_rng(rng), on_step or (lambda progress: None), thorough, steady, brief
        )
        return replace(minimise(problem, request), qpu=engine.qpu)
