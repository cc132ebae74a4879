"""From a result layer back to the run that made it."""

from dataclasses import dataclass
from inspect import unwrap
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image, Labels

from napari_quboseg.gui.layers.footprint import Footprint
from napari_quboseg.gui.layers.origin import METADATA_KEY
from napari_quboseg.pipeline.result import Result


@dataclass(frozen=True, eq=False)
class Made:
    result: Result
    """Its arrays cover the run's region only, and its labels still hold the background class."""
    image: Any
    """The Image layer, which may since have been removed."""
    background: int | None
    """The class that is 0 in the layer."""
    class_names: dict[int, str]
    footprint: Footprint

    @property
    def geometry(self) -> dict[str, Any]:
        return self.footprint.geometry

    def spread(self, array: Any) -> Any:
        """Lay out an array of the shape of `result.labels`, such as the confidence, as the layer is laid out."""
        return self.footprint.spread(array)

    def explaining_layer(self, name: str, array: Any, outlines: bool = False, **style: Any) -> Any:
        """Return a layer that shows such an array. The docks do not take it for an image to segment."""
        about = {"name": name, "metadata": {METADATA_KEY: {"explains": self.result.model.method.name}}}
        if not outlines:
            return Image(self.spread(array), rgb=False, **about, **self.geometry, **style)
        layer = Labels(self.spread(np.asarray(array) + 1), **about, **self.geometry, **style)
        layer.contour = 1
        return layer


# Kept beside the layers and not in their metadata, which napari copies and writers save.
_MADE: WeakKeyDictionary[Any, Made] = WeakKeyDictionary()


def made_of(layer: Any) -> Made | None:
    """Return the last run that a method dock wrote into a layer, or None if it is not a result."""
    return None if layer is None else _MADE.get(unwrap(layer))


def remember(layer: Any, made: Made) -> None:
    _MADE[layer] = made
