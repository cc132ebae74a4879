"""One class as a mask or as numbered objects, and the table of their measurements."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSpinBox, QWidget

from napari_quboseg.errors import InputError
from napari_quboseg.gui.layers.axes import SPACE
from napari_quboseg.gui.layers.geometry import geometry
from napari_quboseg.gui.layers.made import made_of
from napari_quboseg.gui.layers.workspace import is_input
from napari_quboseg.gui.parts.dock import Dock
from napari_quboseg.gui.parts.layout import Rows, button, column, row
from napari_quboseg.gui.parts.picker import LayerPicker
from napari_quboseg.gui.parts.table import DEGREES, Table
from napari_quboseg.gui.review.census import Census
from napari_quboseg.gui.review.view import go_to

LEAST_VIEW = 96
OBJECTS_ACROSS_VIEW = 5


class ObjectsPage(QWidget):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._viewer, self._worker, self._message = dock.viewer, dock.worker, dock.message
        self._measured: tuple[Any, np.ndarray, np.ndarray] | None = None
        self.labels = LayerPicker(dock.viewer, Labels)
        self.image = LayerPicker(dock.viewer, Image, "None", is_input)
        self.class_id = QSpinBox()
        self.class_id.setRange(0, 2**31 - 1)
        self.class_id.setSpecialValueText("All")
        self.class_id.setAlignment(Qt.AlignmentFlag.AlignCenter)
        rows = Rows()
        rows.add("Labels", self.labels, "Any Labels layer. Each connected piece of one id is an object.")
        rows.add("Class", self.class_id, "The id whose objects you want, or all but 0.")
        rows.add("Image", self.image, "The image whose mean intensity is measured, and whose axes the labels share.")

        def action(text: str, help_text: str, call: Callable[[], object]) -> QWidget:
            return button(text, help_text, partial(dock.message.attempt, call))

        self.table = Table()
        layers = row(
            action("As mask", "Add a layer with 1 on the class and 0 elsewhere.", self.add_mask),
            action("As objects", "Add a layer in which each object has its own number.", self.add_objects),
        )
        measuring = row(
            action("Measure", "List the objects. Click a row to go to its object.", self.measure),
            action("Export CSV...", "Save the table.", lambda: dock.message.say(self.table.export())),
        )
        column(rows, layers, measuring, self.table, into=self, stretch=self.table)
        self.table.picked.connect(self._go_to_object)
        self.labels.changed.connect(self._suggest_image)
        dock.listen(dock.viewer.layers.selection.events.active, self._follow_selection)
        self._follow_selection()
        self._suggest_image()

    def add_mask(self) -> None:
        self._add_layer("mask", Census.mask)

    def add_objects(self) -> None:
        self._add_layer("objects", Census.numbered)

    def measure(self) -> None:
        layer, census = self.labels.layer, self._census()
        self._worker.start(
            lambda task: census.table(task.check), partial(self._list, layer, census), self._message.fail
        )

    def _census(self) -> Census:
        if self.labels.layer is None:
            raise InputError("There is no Labels layer. Segment an image, or open a mask.")
        census = Census.of(self.labels.layer, self.class_id.value() or None, self.image.layer)
        self._message.say("Finding the objects...")
        return census

    def _add_layer(self, kind: str, make: Callable[[Census, Callable[[], None]], np.ndarray]) -> None:
        layer, census, image = self.labels.layer, self._census(), self.image.layer

        def add(data: np.ndarray) -> None:
            if layer not in self._viewer.layers:
                self._message.say(f'Stopped, because "{layer.name}" was deleted.')
                return
            added = self._viewer.add_labels(data, name=f"{layer.name} {kind}", **geometry(layer))
            layer.visible, self.image.layer = False, image
            self.class_id.setValue(0)
            self._message.say(f'Added "{added.name}".')

        self._worker.start(lambda task: make(census, task.check), add, self._message.fail)

    def _list(self, layer: Any, census: Census, table: dict[str, np.ndarray]) -> None:
        self.table.show_columns(_columns(layer, census, table))
        widths = OBJECTS_ACROSS_VIEW * table["pixels"] ** (1 / len(census.space))
        self._measured = layer.unique_id, table["centre"], np.maximum(widths, LEAST_VIEW)
        count = len(table["id"])
        self._message.say(
            "1 object." if count == 1 else f"{count:,} objects.", "Click a row to go to it." if count else ""
        )

    def _go_to_object(self, at: int) -> None:
        if self._measured is not None:
            unique_id, centres, widths = self._measured
            for layer in self._viewer.layers:
                if layer.unique_id == unique_id:
                    go_to(self._viewer, layer, centres[at], widths[at])

    def _follow_selection(self) -> None:
        if isinstance(active := self._viewer.layers.selection.active, Labels):
            self.labels.layer = active

    def _suggest_image(self) -> None:
        if (layer := self.labels.layer) is None:
            return
        made = made_of(layer)
        images = [each for each in self._viewer.layers if is_input(each)] if made is None else [made.image]
        self.image.layer = next((image for image in images if Census.level_under(layer, image) is not None), None)


def _columns(layer: Any, census: Census, table: dict[str, np.ndarray]) -> dict[str, Any]:
    """Name the columns with their units, and put the positions in the world."""
    made = made_of(layer)
    names = {} if made is None else made.class_names
    units = [f"{unit:~P}" for unit in layer.units]
    space = [units[axis] for axis in census.space]
    quantity, power = ("Area", "²") if len(space) == 2 else ("Volume", "³")
    size_unit = space[0] + power if len(set(space)) == 1 else "·".join(space)
    columns: dict[str, Any] = {"Object": table["id"]}
    # In a layer of numbered objects it would only repeat the first column.
    if made is not None or not np.array_equal(table["class"], table["id"]):
        columns["Class"] = table["class"]
    if names:
        columns["Name"] = [names.get(class_id, "") for class_id in table["class"].tolist()]
    columns[f"{quantity} ({size_unit})"] = table["size"]
    means = table.get("mean", np.empty((0, 0))).T
    columns |= {"Mean" if len(means) == 1 else f"Mean {at}": values for at, values in enumerate(means, 1)}
    corner = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    world = corner + table["centre"] @ np.array([layer.data_to_world(step) - corner for step in np.eye(layer.ndim)])
    letters = iter("ZYX"[-len(space) :])
    for axis, role in enumerate(census.axes):
        if role == SPACE:
            columns[f"{next(letters)} ({units[axis]})"] = world[:, axis]
        elif census.labels.shape[axis] > 1:
            columns[f"Frame (axis {axis})"] = table["centre"][:, axis].astype(int)
    columns |= zip(DEGREES, table.get("degrees", np.empty((0, 0))).T, strict=False)
    return columns | {"Pixels": table["pixels"]}
