"""Where a layer's pixels lie in the world, and the geometry that makes an output line up with them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_quboseg.gui.layers.axes import (
    CHANNEL,
    SPACE,
)
from napari_quboseg.gui.layers.levels import level_shape


def pixel_size(layer: Any, level: int = 0) -> tuple[float, ...]:
    """Return the length in the world of one step along each axis."""
    start = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    steps = np.diag(_coarseness(layer, level))
    return tuple(float(f"{np.linalg.norm(layer.data_to_world(step) - start):.9g}") for step in steps)


def data_position(layer: Any, world: Sequence[float], level: int = 0) -> np.ndarray:
    """Return a point of the world in the pixel coordinates of a level."""
    return (np.asarray(layer.world_to_data(world)) + 0.5) / _coarseness(layer, level) - 0.5


def geometry(layer: Any, axes: str | None = None, level: int = 0, origin: Sequence[int] = ()) -> dict[str, Any]:
    """Return the keywords that lay a new layer over this one.

    With `axes`, the new layer has `output_shape`. `origin` is where a cropped one starts, in pixels of the level.
    """
    axes = axes or SPACE * layer.ndim
    # One plane of labels is stretched over all the channels, so that it shows on each.
    size = np.where(np.array(list(axes)) == CHANNEL, level_shape(layer), _coarseness(layer, level))
    first = size * (np.array(origin or 0) + 0.5) - 0.5
    shear = np.array(layer.shear)
    if shear.ndim == 1:
        shear = np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = layer.shear
    kept = slice(int(axes[0] == CHANNEL), None)
    return {
        "scale": (layer.scale * size)[kept],
        "translate": (layer.translate + layer.rotate @ shear @ (layer.scale * first))[kept],
        "rotate": layer.rotate[kept, kept],
        "shear": shear[kept, kept],
        "affine": layer.affine.affine_matrix[kept, kept],
        "units": layer.units[kept],
        "axis_labels": layer.axis_labels[kept],
    }


def _coarseness(layer: Any, level: int) -> np.ndarray:
    return np.divide(level_shape(layer), level_shape(layer, level))
