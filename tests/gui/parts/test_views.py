import numpy as np
import pytest
from napari.layers import Image, Labels

from napari_quboseg.gui.layers.axes import guess_axes, output_shape
from napari_quboseg.gui.layers.geometry import geometry, pixel_size
from napari_quboseg.gui.parts.chart import ChartView
from napari_quboseg.gui.parts.picker import LayerPicker
from napari_quboseg.methods.exhibits import Chart, Series


def test_a_picker_keeps_its_layer(model, qtbot):
    picker = LayerPicker(model, Image)
    qtbot.addWidget(picker)
    seen = []
    picker.changed.connect(lambda: seen.append(picker.layer))
    first, second = model.add_image(np.eye(4)), model.add_image(np.eye(4))
    model.add_labels(np.eye(4, dtype=int))
    first.name = "<b>one</b>"
    model.layers.reverse()
    assert (picker.currentText(), picker.count()) == ("<b>one</b>", 2)
    model.layers.remove(first)
    model.layers.remove(second)
    assert seen == [first, second, None]


def test_a_chart_draws_every_style_in_the_colours_of_the_style_sheet(qtbot):
    view = ChartView()
    qtbot.addWidget(view)
    view.show()
    x = np.arange(3.0)
    styles = ("line", "points", "bars", "stars", "rule")
    view.draw(Chart("t", "x", "y", tuple(Series(style, x, x, style, 0) for style in styles)), class_ids=[2])
    view.setStyleSheet("QWidget { color: #123456; }")
    qtbot.waitUntil(lambda: view.plot.getAxis("left").textPen().color().name() == "#123456")
    assert len(view.plot.getPlotItem().items) == 4 + len(x)


@pytest.mark.parametrize(
    ("shape", "labels", "axes"),
    [
        ((9, 9, 3), None, "SS"),
        ((2, 9, 9), None, "CSS"),
        ((8, 9, 9), None, "SSS"),
        ((3, 9, 9), "tyx", "TSS"),
        ((7, 2, 9, 9), None, "SCSS"),
        ((7, 8, 9, 9), None, "TSSS"),
    ],
)
def test_axes_are_guessed_from_names_and_lengths(shape, labels, axes):
    assert guess_axes(Image(np.zeros(shape), rgb=shape[-1] == 3, axis_labels=labels and tuple(labels))) == axes


def test_a_crop_of_a_coarse_level_lines_up():
    levels = [np.zeros((2, 40, 40)), np.zeros((2, 10, 10))]
    placed = {"scale": (1, 0.5, 2), "translate": (0, 7, 9), "rotate": 30, "shear": [0, 0, 0.2], "units": "um"}
    image = Image(levels, multiscale=True, affine=np.diag([1, 3, 3, 1]), **placed)
    labels = Labels(np.zeros(output_shape((2, 5, 5), "CSS"), int), **geometry(image, "CSS", 1, (0, 2, 3)))
    assert labels.data_to_world((1, 1)) == pytest.approx(image.data_to_world((0, 13.5, 17.5))[1:])
    assert labels.units == image.units[1:]
    assert pixel_size(Image(levels, multiscale=True, scale=(1, 0.5, 2), rotate=30), level=1) == (1, 2, 8)
