"""A trace as a chart, for any front end to draw."""

import numpy as np

from napari_quboseg.methods.exhibits import Chart, Series
from napari_quboseg.pipeline.result import EXACT
from napari_quboseg.pipeline.trace import Solve, Trace

MOST_SOLVES_DRAWN = 30
TITLE = "Energy of each solve"


def drawn_solves(trace: Trace) -> list[tuple[int, Solve]]:
    """Return the last solves, each with the number of steps before it."""
    solves = zip(trace.starts, trace.solves, strict=True)
    return [(start, solve) for start, solve in solves if solve.energies][-MOST_SOLVES_DRAWN:]


def suits_own_scales(trace: Trace) -> bool:
    """A solve that starts at its answer has no fall to show. If most are so, their heights say more."""
    solves = trace.solves
    return len(solves) > 1 and 2 * sum(len(set(solve.energies)) > 1 for solve in solves) >= len(solves)


def energy_chart(trace: Trace, own_scales: bool) -> Chart:
    """Different problems have energies of different sizes, so on one scale the fall of each would look flat."""
    solves, falls, bounds = drawn_solves(trace), [np.empty((0, 2))], [np.empty((0, 2))]
    for start, solve in solves:
        steps, (*energies, bound) = start + 1 + np.arange(len(solve.energies)), _heights(solve, own_scales)
        falls += [np.column_stack([steps, energies]), np.full((1, 2), np.nan)]
        bounds.append(np.array([[steps[0] - 0.4, bound], [steps[-1] + 0.4, bound], [np.nan, np.nan]]))
    fall, floor = np.concatenate(falls).T, np.concatenate(bounds).T
    marks = np.array([start + 0.5 for start, _ in solves[1:]])
    series = (
        *([Series("", marks, np.zeros_like(marks), "rule")] if marks.size else []),
        Series("Energy", fall[0], fall[1], state=0),
        Series("", fall[0], fall[1], "points", state=0),
        Series("Lower bound", floor[0], floor[1], state=1),
    )
    return Chart(TITLE, "" if marks.size else "Step", "Energy, rescaled" if own_scales else "Energy", series)


def _heights(solve: Solve, own_scale: bool) -> np.ndarray:
    """Return a solve's energies and then its bound, which is NaN if it has none."""
    heights = np.array([*solve.energies, solve.bound], float)
    if not own_scale:
        return heights
    low, high = np.nanmin(heights), np.nanmax(heights)
    return (heights - low) / (high - low if high - low > EXACT * max(abs(high), EXACT) else np.inf)
