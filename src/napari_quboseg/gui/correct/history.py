"""Strokes in a Labels layer's undo history, which is private to napari.

No public call says what a stroke covered without comparing whole arrays, or adds to an earlier step of the history.
A step is a list of atoms, one for each mouse event. Undo and redo copy the list, reversed, and keep the atoms.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from napari_quboseg.pipeline.correct.window import Box


@dataclass(frozen=True, eq=False)
class BrushStroke:
    """One step of the history, made by painting one id."""

    places: np.ndarray
    """Shape (axes, pixels)."""
    old_ids: np.ndarray
    new_id: int
    box: Box
    first_atom: Any

    @classmethod
    def of(cls, step: list[Any]) -> Self | None:
        """Return the stroke that a paint event announces, or None for an edit that a brush did not make."""
        if not all(hasattr(atom, "slice_key") and atom.new_value == step[0].new_value for atom in step):
            return None
        places = np.hstack([_places(atom) for atom in step])
        box = tuple(slice(int(along.min()), int(along.max()) + 1) for along in places)
        return cls(places, np.concatenate([atom.old_values.ravel() for atom in step]), step[0].new_value, box, step[0])

    def within(self, window: Box) -> tuple[np.ndarray, ...]:
        """Return the index, in a window, of the pixels that lie there."""
        start, stop = np.array([(side.start, side.stop) for side in window]).T[..., None]
        inside = ((self.places >= start) & (self.places < stop)).all(0)
        return tuple(self.places[:, inside] - start)

    def meets(self, window: Box) -> bool:
        return all(own.start < side.stop and side.start < own.stop for own, side in zip(self.box, window, strict=True))

    def stands_in(self, layer: Any) -> bool:
        """Whether the stroke is on the layer's undo stack."""
        return any(step[0] is self.first_atom for step in layer._undo_history)

    def extend_in(self, layer: Any, box: Box, mask: np.ndarray) -> None:
        """Paint more pixels as part of this stroke's step, even if other strokes have followed or one is under way."""
        step = next(step for step in layer._undo_history if step[0] is self.first_atom)
        saved = layer._staged_history, layer._block_history, layer._redo_history
        layer._staged_history, layer._block_history, layer._redo_history = step, True, deque()
        try:
            layer._paint_region_with_mask(box, mask, self.new_id, list(range(layer.ndim)))
        finally:
            layer._staged_history, layer._block_history, layer._redo_history = saved


def undone_in(layer: Any, strokes: Iterable[BrushStroke]) -> set[BrushStroke]:
    """Return those of some strokes that are on the layer's redo stack."""
    atoms = {id(step[-1]) for step in layer._redo_history}
    return {stroke for stroke in strokes if id(stroke.first_atom) in atoms}


def _places(atom: Any) -> np.ndarray:
    mask = np.ones(atom.old_values.shape, bool) if atom.mask is None else atom.mask
    return np.array([along + (side.start or 0) for along, side in zip(np.nonzero(mask), atom.slice_key, strict=True)])
