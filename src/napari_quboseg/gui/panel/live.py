"""Notice what a live result must follow: a stroke, an erase, an undo or a redo, and a change of settings."""

from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QCheckBox

from napari_quboseg.gui.layers.workspace import Workspace

TYPING_MILLISECONDS = 250


class Live(QObject):
    """Emits `stale` while its switch is on. Only one dock of a viewer is live at a time."""

    stale = Signal()

    def __init__(self, switch: QCheckBox, workspace: Workspace) -> None:
        super().__init__(switch)
        self._switch, self._workspace = switch, workspace
        self._layer: Any = None
        self._seen: Any = None
        self._after_stroke, self._after_typing = QTimer(self), QTimer(self)
        for timer, then in ((self._after_stroke, self._compare), (self._after_typing, self._announce)):
            timer.setSingleShot(True)
            timer.timeout.connect(then)
        switch.toggled.connect(self._on_switch)
        workspace.changed.connect(self._watch)
        workspace.went_live.connect(self._give_way)

    def settings_changed(self) -> None:
        if self._switch.isChecked():
            self._after_typing.start(TYPING_MILLISECONDS)

    def _on_switch(self, on: bool) -> None:
        self._watch()
        if on:
            self._workspace.went_live.emit(self)
            self._announce()

    def _give_way(self, live: object) -> None:
        if live is not self:
            self._switch.setChecked(False)

    def _announce(self) -> None:
        if self._switch.isChecked():
            self.stale.emit()

    def _watch(self) -> None:
        layer = self._workspace.scribbles if self._switch.isChecked() else None
        if layer is self._layer:
            return
        for emitter in self._emitters():
            emitter.disconnect(self._cue)
        self._layer, self._seen = layer, None if layer is None else np.array(layer.data)
        for emitter in self._emitters():
            emitter.connect(self._cue)

    def _emitters(self) -> list[Any]:
        return [] if self._layer is None else [self._layer.events[name] for name in ("paint", "set_data", "data")]

    def _cue(self) -> None:
        # napari's events may come before the data changes, or with no change at all.
        self._after_stroke.start(0)

    def _compare(self) -> None:
        if self._layer is not None and not np.array_equal(self._seen, self._layer.data):
            self._seen = np.array(self._layer.data)
            self._announce()
