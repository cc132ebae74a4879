"""What each axis of a layer is: space, time or channels."""

from collections.abc import Sequence
from typing import Any

from napari_quboseg.errors import InputError
from napari_quboseg.gui.layers.levels import level_shape

SPACE, TIME, CHANNEL = "S", "T", "C"
ROLE_OF_LABEL = {"c": CHANNEL, "channel": CHANNEL, "t": TIME, "time": TIME, "z": SPACE, "y": SPACE, "x": SPACE}
# An unnamed axis no longer than this is taken for channels, until the user says otherwise.
MOST_GUESSED_CHANNELS = 5


def guess_axes(layer: Any, in_file: str = "") -> str:
    """Return a letter for each of the layer's axes: SPACE, TIME or CHANNEL. The colours of RGB are not among them.

    The layer's axis labels count first, then the letters that its file gives the axes, and then their lengths.
    """
    names = zip(layer.axis_labels, in_file.ljust(layer.ndim), strict=False)
    roles = [ROLE_OF_LABEL.get(str(label).lower()) or ROLE_OF_LABEL.get(letter.lower()) for label, letter in names]
    shape = level_shape(layer)
    short = [axis for axis, size in enumerate(shape) if 1 < size <= MOST_GUESSED_CHANNELS and roles[axis] is None]
    if short and layer.ndim > 2 and CHANNEL not in roles and not getattr(layer, "rgb", False):
        roles[min(short, key=shape.__getitem__)] = CHANNEL
    for axis in reversed(range(layer.ndim)):
        roles[axis] = roles[axis] or (SPACE if roles.count(SPACE) < 3 else TIME)
    return "".join(map(str, roles))


def check_axes(layer: Any, axes: str) -> None:
    if axes.count(SPACE) not in (2, 3):
        raise InputError(f"Two or three axes must be Space, and {axes.count(SPACE)} are. Change them under Axes.")
    if axes.count(CHANNEL) + layer.rgb > 1:
        raise InputError("Only one axis can hold channels, and the colours of an RGB layer count. Change the Axes.")


def output_shape(shape: Sequence[int], axes: str) -> tuple[int, ...]:
    """Return the shape of a layer of labels for an image layer of this shape.

    napari lines layers up by their last axes. So a leading channel axis is dropped, and any other stays, with length 1.
    """
    return tuple(1 if role == CHANNEL else size for size, role in zip(shape, axes, strict=True))[axes[0] == CHANNEL :]
