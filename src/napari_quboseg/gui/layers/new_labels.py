"""A Labels layer that napari adds quickly."""

from typing import Any

from napari.layers import Labels

from napari_quboseg.gui.parts.colours import class_colormap


def class_labels(data: Any, **attributes: Any) -> Labels:
    """Return a layer in the colours of the classes.

    Most of the time that napari 0.10 takes to add one goes on the outlines of two drawing tools. It puts off building
    an overlay that is hidden, so each stays hidden until its tool is taken.
    """
    layer = Labels(data, colormap=class_colormap(), **attributes)
    for tool in ("polygon", "brush_stroke"):
        overlay = layer._overlays[tool]
        overlay.visible = False
        overlay.events.enabled.connect(lambda *_, overlay=overlay: setattr(overlay, "visible", True))
    return layer
