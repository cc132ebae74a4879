import csv

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog
from rasterio import warp

import napari_quboseg as qs
from napari_quboseg import samples
from napari_quboseg.gui import docks
from napari_quboseg.gui.files import image_layer
from napari_quboseg.gui.layers.made import made_of
from napari_quboseg.gui.review import ReviewDock
from tests.io.made import UTM, geotiff


def test_objects_are_measured_in_physical_units_and_a_click_goes_to_one(viewer, open_dock, settle):
    labels = np.zeros((8, 60, 60), np.uint16)
    labels[1:3, 4:8, 4:9], labels[5:8, 40:51, 20:31], labels[0, 30, 50] = 300, 300, 2
    placed = {"scale": (2, 0.5, 0.5), "translate": (0, 100, 0), "units": ("um",) * 3}
    viewer.add_image(labels * 0.5, **placed)
    viewer.add_labels(labels, **placed)
    dock = open_dock(ReviewDock, viewer)
    page = dock.objects
    page.class_id.setValue(300)
    page.measure()
    settle(dock)
    columns = page.table.content.columns
    assert columns[f"Volume ({viewer.layers[0].units[0]:~P}³)"].tolist() == [20, 181.5]
    assert columns["Mean"].tolist() == [150, 150]
    page.table.sortByColumn(2, Qt.SortOrder.DescendingOrder)
    page.table.selectRow(0)
    assert viewer.dims.point[0] == 12
    assert viewer.scene.camera.center[-2:] == pytest.approx((122.5, 12.5))

    page.add_objects()
    settle(dock)
    assert np.array_equal(viewer.layers[-1].data, qs.number_objects(labels, 300))
    page.measure()
    settle(dock)
    assert ("Class" in columns, "Class" in page.table.content.columns) == (True, False)
    page.add_mask()
    settle(dock)
    assert np.array_equal(viewer.layers[-1].data, labels == 300)
    assert np.array_equal(viewer.layers[-1].extent.world, viewer.layers[0].extent.world)


def test_objects_on_a_map_get_their_longitude_and_latitude(model, open_dock, settle, tmp_path):
    labels = np.zeros((24, 32), np.uint8)
    labels[4:7, 20:23] = 1
    data, attributes, _ = image_layer(geotiff(tmp_path / "a.tif", labels))
    model.add_image(data, **attributes)
    model.add_labels(labels, scale=attributes["scale"], units=attributes["units"])
    dock = open_dock(ReviewDock, model)
    dock.objects.measure()
    settle(dock)
    columns = dock.objects.table.content.columns
    wanted = warp.transform(UTM["crs"], "EPSG:4326", [500_215], [3_999_890])
    np.testing.assert_allclose([columns["Longitude"], columns["Latitude"]], wanted, rtol=0, atol=1e-7)
    assert dock.objects.table.content.index(0, list(columns).index("Latitude")).data() == f"{wanted[1][0]:.5f}"


def test_no_object_spans_two_frames(model, open_dock, settle):
    labels = np.zeros((6, 20, 20), np.uint8)
    labels[2:4, 5:9, 5:9] = 1
    model.add_labels(labels, axis_labels=("t", "y", "x"))
    dock = open_dock(ReviewDock, model)
    dock.objects.measure()
    settle(dock)
    columns = dock.objects.table.content.columns
    assert (columns["Frame (axis 0)"].tolist(), columns["Pixels"].tolist()) == ([2, 3], [16, 16])


def test_a_result_is_reviewed_and_exported_with_its_names_as_text(model, open_dock, settle, tmp_path, monkeypatch):
    sample = samples.shapes()
    model.add_image(sample.image)
    model.add_labels(sample.scribbles, name="scribbles")
    panel, dock = open_dock(docks.mrf, model), open_dock(ReviewDock, model)
    panel.workspace.choose(class_names={2: "=HYPERLINK(1)"})
    panel.run()
    settle(panel)
    dock.objects.measure()
    settle(dock)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "table.csv"), ""))
    dock.objects.table.export()
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        assert {row["Name"] for row in csv.DictReader(file) if row["Class"] == "2"} == {"'=HYPERLINK(1)"}

    confidence = made_of(panel.result_layer).result.confidence
    for region in qs.doubtful_regions(confidence)[:2]:
        dock.doubt.step()
        settle(dock)
        assert model.scene.camera.center[-2:] == pytest.approx(region.centre)
    dock.doubt.show_confidence()
    settle(dock)
    assert np.array_equal(model.layers[-1].data, confidence)


def test_a_comparison_uses_the_settings_of_open_docks_and_explains_a_refusal(model, open_dock, settle):
    sample = samples.vehicle()
    model.add_image(sample.image)
    truth = model.add_labels(sample.truth)
    panel, dock = open_dock(docks.mrf, model), open_dock(ReviewDock, model)
    panel.method_view.form.set_value(qs.MRF(n_classes=3))
    page = dock.compare
    for kind, box in page.methods.items():
        box.setChecked(kind in (qs.MRF, qs.Coherent))
    page.truth.layer = truth
    page.run()
    settle(dock)
    methods = page.table.content.columns["Method"].tolist()
    page.table.selectRow(methods.index(qs.Coherent.title))
    assert dock.message.is_error
    page.table.selectRow(at := methods.index(qs.MRF.title))
    page.add_layer()
    assert np.array_equal(model.layers[-1].data, qs.segment(sample.image, qs.MRF(n_classes=3)).labels)
    assert page.table.content.columns["Accuracy"][at] == np.mean(model.layers[-1].data == sample.truth)
