"""Outlines as GeoJSON (RFC 7946): a polygon for each connected piece of a class, in longitude and latitude."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from rasterio import features

from napari_quboseg.errors import InputError
from napari_quboseg.io.georeference import in_degrees
from napari_quboseg.io.image import ImageFile, Layout
from napari_quboseg.io.placement import GeoTags
from napari_quboseg.pipeline.windows import windows_of

# A larger scene is outlined block by block, which bounds the memory and cuts polygons at the blocks' edges.
BLOCK_SIDE = 4096


def check(path: Path, image: Layout) -> None:
    geotags = image.placement.geotags
    if image.label_axes != "YX" or not geotags or in_degrees(geotags, np.zeros((1, 2))) is None:
        raise InputError(f"{path} needs one plane with a map projection on Earth, and this image is not one. Use .tif.")


def write(path: Path, labels: ImageFile) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, feature in enumerate(_features(labels.data, labels.placement.geotags)):
            file.write(",\n"[not number :] + json.dumps(feature))
        file.write("\n]}\n")


def _features(labels: Any, geotags: GeoTags) -> Iterator[dict[str, Any]]:
    for rows, columns in windows_of(labels.shape, (BLOCK_SIDE, BLOCK_SIDE)):
        block = labels[rows, columns]
        # GDAL outlines 32-bit ids at most, so wider ones go by their rank.
        ids, ranks = np.unique(block, return_inverse=True) if block.itemsize > 2 else (np.arange(2**16), block)
        shapes = features.shapes(ranks.astype(np.int32), block != 0)
        pieces = [(int(ids[int(rank)]), [np.array(ring) for ring in shape["coordinates"]]) for shape, rank in shapes]
        if not pieces:
            continue
        rings = list(chain.from_iterable(rings for _, rings in pieces))
        corners = in_degrees(geotags, np.concatenate(rings) + np.array([columns.start, rows.start]))
        assert corners is not None
        placed = iter(np.split(corners, np.cumsum([len(ring) for ring in rings])))
        for class_id, (outline, *holes) in pieces:
            pixels = abs(_area(outline)) - sum(abs(_area(hole)) for hole in holes)
            coordinates = [_wound(next(placed), 1), *(_wound(next(placed), -1) for _ in holes)]
            yield {
                "type": "Feature",
                "properties": {"class": class_id, "pixels": round(pixels)},
                "geometry": {"type": "Polygon", "coordinates": coordinates},
            }


def _area(ring: np.ndarray) -> float:
    """Return the area of a closed ring, positive if it runs anticlockwise."""
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _wound(ring: np.ndarray, sign: int) -> list[list[float]]:
    return (ring if _area(ring) * sign > 0 else ring[::-1]).tolist()
