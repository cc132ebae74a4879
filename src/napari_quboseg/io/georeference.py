"""GeoTIFF's tags. Copying them needs no projection library; rasterio translates them where that is needed."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tifffile

from napari_quboseg.io.placement import GeoTags

PIXEL_SCALE, TIEPOINTS, MATRIX, KEYS, DOUBLES, TEXT, RPC = 33550, 33922, 34264, 34735, 34736, 34737, 50844
TYPES = {PIXEL_SCALE: "d", TIEPOINTS: "d", MATRIX: "d", KEYS: "H", DOUBLES: "d", TEXT: "s", RPC: "d"}
# About a millimetre on the ground.
DECIMALS = 8


def geotags_of(page: tifffile.TiffPage) -> GeoTags:
    found = {code: page.tags.valueof(code) for code in TYPES if code in page.tags}
    return {code: value if code == TEXT else tuple(np.ravel(value).tolist()) for code, value in found.items()}


def as_extratags(geotags: GeoTags) -> list[tuple]:
    return [
        (
            code,
            TYPES[code],
            len(value),
            value.encode() if isinstance(value, str) else np.array(value, TYPES[code]).tolist(),
            True,
        )
        for code, value in geotags.items()
        if code in TYPES
    ]


def sidecar_of(path: Path) -> Path:
    """Return the file in which GDAL looks for what a format cannot hold."""
    return path.with_name(f"{path.name}.aux.xml")


def mask_file_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.msk")


def placing_files(path: Path) -> list[Path]:
    """Return the world files beside an image, and its .aux.xml if that holds a place and not just statistics."""
    suffixes = (f".{path.suffix[1:2]}{path.suffix[-1:]}w", f"{path.suffix or '.'}w", ".wld")
    worlds = [path.with_suffix(spell(suffix)) for suffix in suffixes for spell in (str.lower, str.upper)]
    sidecar = sidecar_of(path)
    placed = sidecar.is_file() and any(tag in sidecar.read_bytes() for tag in (b"<GeoTransform", b"<GCP", b"<SRS"))
    return [*[sidecar] * placed, *filter(Path.is_file, worlds)]


def sidecar_geotags(path: Path) -> GeoTags:
    """Return the georeferencing that GDAL finds for an image with a world file or an .aux.xml beside it."""
    if not placing_files(path):
        return {}
    import rasterio

    with _unplaced_allowed(), rasterio.open(path) as source, rasterio.MemoryFile() as memory:
        memory.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8", **_place_of(source)).close()
        with tifffile.TiffFile(BytesIO(memory.read())) as tiff:
            return geotags_of(tiff.pages.first)


def interpreted(geotags: GeoTags) -> dict[str, Any]:
    """Return `crs`, with `transform` or `gcps`, and `rpcs`, as rasterio takes them."""
    import rasterio

    buffer = BytesIO()
    tifffile.imwrite(buffer, np.zeros((1, 1), np.uint8), extratags=as_extratags(geotags), metadata=None)
    with _unplaced_allowed(), rasterio.MemoryFile(buffer.getvalue()) as memory, memory.open() as dataset:
        return _place_of(dataset)


def in_degrees(geotags: GeoTags, points: np.ndarray) -> np.ndarray | None:
    """Return the longitude and latitude of points given across and down from the image's corner, if it is on Earth."""
    from rasterio import transform, warp
    from rasterio._err import CPLE_BaseError

    place = interpreted(geotags)
    if not place["crs"]:
        return None
    with transform.get_transformer(place.get("gcps") or place["transform"])() as transformer:
        x, y = transformer.xy(points[:, 1], points[:, 0], offset="ul")
    try:
        return np.column_stack(warp.transform(place["crs"], "EPSG:4326", x, y)).round(DECIMALS)
    except CPLE_BaseError:
        return None


def sidecar_text(geotags: GeoTags) -> str:
    """Return the .aux.xml that places a PNG."""
    import rasterio

    with TemporaryDirectory() as folder, _unplaced_allowed():
        path = Path(folder, "placed.png")
        rasterio.open(path, "w", "PNG", width=1, height=1, count=1, dtype="uint8", **interpreted(geotags)).close()
        return sidecar_of(path).read_text(encoding="utf-8")


def _place_of(dataset: Any) -> dict[str, Any]:
    points, crs = dataset.gcps
    place = {"gcps": points, "crs": crs} if points else {"transform": dataset.transform, "crs": dataset.crs}
    return place | {"rpcs": dataset.rpcs}


@contextmanager
def _unplaced_allowed() -> Iterator[None]:
    from rasterio.errors import NotGeoreferencedWarning

    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield
