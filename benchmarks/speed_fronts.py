"""Every method at every size, through the dock and the command, against the Python call."""

from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

import napari_quboseg as qs
from benchmarks import window
from benchmarks.harness import Row, timed
from benchmarks.speed_scale import SHAPES, scene
from napari_quboseg import cli
from napari_quboseg.methods.catalogue import all_methods

WHERE = "in a window" if window.HAS_DISPLAY else "with no display, so without drawing"
# Below this the call takes less than one repaint, so the seconds say more than a ratio.
RATED_PIXELS = 2**20


def by_command(kind, image, scribbles, repeats):
    with TemporaryDirectory() as name, redirect_stdout(StringIO()):
        files = {part: str(Path(name, f"{part}.tif")) for part in ("image", "scribbles", "labels")}
        words = [kind.name, files["image"], "-o", files["labels"], "--no-chunked", "--overwrite", "-q"]
        tifffile.imwrite(files["image"], image)
        if scribbles is not None:
            tifffile.imwrite(files["scribbles"], scribbles)
            words += ["--scribbles", files["scribbles"]]
        return timed(lambda: cli.main(words), repeats - 1, warm_up=False)[0], tifffile.imread(files["labels"])


def method_rows(kind, panel, image, scribbles):
    work, repeats = f"`{kind.__name__}`, {'x'.join(map(str, image.shape))}", 5 if image.size <= RATED_PIXELS else 3
    call, result = timed(partial(qs.segment, image, kind(), scribbles=scribbles), repeats, warm_up=False)

    def ratio(front, seconds, labels, detail=""):
        marks = (1.3, 1.1) if image.size >= RATED_PIXELS else (None, None)
        detail, same = f"{seconds:.3g} s{detail}; the call {call:.3g} s", np.array_equal(labels, result.labels)
        return Row(f"{work}: {front}", seconds / call, "times the call", *marks, detail, True, same)

    yield ratio("the command", *by_command(kind, image, scribbles, repeats))
    panel.viewer.add_image(image)
    panel.workspace.choose(background=0)
    if scribbles is not None:
        panel.viewer.add_labels(scribbles, name="scribbles")
    window.pause(0.5)
    undrawn, seconds, stalls = zip(*(window.run(panel) for _ in range(repeats)), strict=True)
    detail = f" {WHERE}; {min(undrawn):.3g} s before drawing; the first run, which adds the layer, {seconds[0]:.3g} s"
    yield ratio("the dock", min(seconds), panel.result_layer.data, detail)
    detail = f"{max(stalls[1:]):.2g} s once the layer is there"
    yield Row(f"{work}: longest stall", max(stalls), "s", 0.2, 0.05, detail, lower_is_better=True)
    if image.size > RATED_PIXELS:
        slowest = max(window.cancel(panel, share * call) for share in (0.1, 0.4, 0.7))
        yield Row(f"{work}: Cancel to idle", slowest, "s", 0.5, 0.1, "the worst of three moments", lower_is_better=True)
    panel.viewer.layers.clear()


def rows():
    scenes = [scene(shape) for shape in sorted(SHAPES, key=prod)]
    for kind in all_methods().values():
        with window.open_panel(kind.name) as panel:
            for image, _, scribbles in scenes:
                yield from method_rows(kind, panel, image, scribbles if kind is qs.Coherent else None)
