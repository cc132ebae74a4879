"""What a batch runs: a method with its settings, or a saved model."""

from pathlib import Path

from qtpy.QtWidgets import (
    QComboBox,
    QWidget,
)

from napari_quboseg.errors import InputError
from napari_quboseg.gui.parts.layout import Rows, column
from napari_quboseg.gui.parts.method import MethodView
from napari_quboseg.gui.parts.path_box import PathBox
from napari_quboseg.gui.parts.solver_choice import SolverChoice
from napari_quboseg.methods.base import Method
from napari_quboseg.methods.catalogue import all_methods
from napari_quboseg.solvers.base import Solver


class MethodChoice(QWidget):
    """The settings of the method that a box names, or a saved model with its solver. Each keeps its values."""

    def __init__(self, box: QComboBox) -> None:
        super().__init__()
        self._box = box
        self._kinds = list(all_methods().values())
        self.views: dict[int, MethodView] = {}
        self.model = PathBox("Choose a model", file_filter="Models (*.json)")
        self.solver = SolverChoice()
        rows = Rows()
        rows.add("Model", self.model, "A model that a dock or the command saved.")
        self._saved = column(rows, self.solver)
        column(self._saved, into=self)
        box.addItems([*(kind.title for kind in self._kinds), "A saved model"])
        box.currentIndexChanged.connect(self._show)
        self._show(0)

    def value(self) -> tuple[Method | Path, Solver | None]:
        if (view := self.views.get(self._box.currentIndex())) is not None:
            return view.form.value(), view.solver.value()
        if self.model.path is None:
            raise InputError("Choose the model to apply.")
        return self.model.path, self.solver.value()

    def _show(self, at: int) -> None:
        if at < len(self._kinds) and at not in self.views:
            self.views[at] = MethodView(self._kinds[at])
            self.layout().addWidget(self.views[at])  # type: ignore[union-attr]
        for index, view in self.views.items():
            view.setVisible(index == at)
        self._saved.setVisible(at not in self.views)
