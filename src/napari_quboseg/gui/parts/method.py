"""A method's presets, its settings and the solver."""

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QWidget

from napari_quboseg.gui.parts.form import SettingsForm
from napari_quboseg.gui.parts.layout import Rows, column, compact
from napari_quboseg.gui.parts.qpu import ConnectionTest
from napari_quboseg.gui.parts.solver_choice import SolverChoice
from napari_quboseg.methods.base import Method, Preset
from napari_quboseg.solvers.catalogue import SOLVERS

PRESET_TITLES = {"sar": "SAR", "paper": "As in the paper"}


class MethodView(QWidget):
    changed = Signal()

    def __init__(self, kind: type[Method]) -> None:
        super().__init__()
        self._presets = [Preset(), *kind.presets.values()]
        self._applied = self._presets[0]
        self.preset = compact(QComboBox())
        self.preset.addItems(["Default", *(PRESET_TITLES.get(name, name.capitalize()) for name in kind.presets)])
        self.preset.setPlaceholderText("Your own settings")
        self.form = SettingsForm(kind)
        self.solver = SolverChoice()
        rows = Rows()
        rows.add("Preset", self.preset, "Settings that suit one kind of image. You can change them afterwards.")
        self.fitting = column(rows, self.form)
        self.connection = ConnectionTest(self.solver.value)  # type: ignore[arg-type]
        column(self.fitting, self.solver, self.connection, into=self)
        self.connection.hide()
        self.preset.currentIndexChanged.connect(self._apply_preset)
        self.form.changed.connect(self._on_edit)
        self.solver.changed.connect(self._on_solver)

    def _on_solver(self) -> None:
        self.connection.setVisible(self.solver.billed)
        self.changed.emit()

    def _apply_preset(self, at: int) -> None:
        if at < 0:
            return
        earlier, preset = self._applied, self._presets[at]
        self._applied = preset
        n_classes = self.form.editors["n_classes"].value
        self.form.set_value(self.form.kind(**preset.settings))
        # How many classes there are is the user's word on the image, whatever kind of image it is.
        if "n_classes" not in {*preset.settings, *earlier.settings}:
            self.form.editors["n_classes"].value = n_classes
        if preset.solver is not None:
            self.solver.set_value(SOLVERS[preset.solver](**preset.solver_settings))
        elif earlier.solver is not None and self.solver.kind is SOLVERS[earlier.solver]:
            self.solver.set_value(None)

    def _on_edit(self) -> None:
        try:
            settings = self.form.value()
            unchanged = (
                settings.changed()
                == self.form.kind(**{"n_classes": settings.n_classes, **self._applied.settings}).changed()
            )
        except ValueError:
            unchanged = False
        self.preset.blockSignals(True)
        self.preset.setCurrentIndex(self._presets.index(self._applied) if unchanged else -1)
        self.preset.blockSignals(False)
        self.changed.emit()
