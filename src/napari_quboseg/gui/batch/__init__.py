"""The Batch dock: many files through one method or one saved model."""

from napari_quboseg.gui.batch.dock import BatchDock

__all__ = ["BatchDock"]
