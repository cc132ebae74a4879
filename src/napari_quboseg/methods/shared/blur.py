"""Gaussian blur that takes nothing from pixels with no data, or from beyond the image's edge."""

from collections.abc import Sequence

import numpy as np

from napari_quboseg.compiled import compiled

TRUNCATE = 3.0
# Values that are summed together, few enough to stay in the fastest cache.
BLOCK = 2048


def blur_reach(sigma: float) -> int:
    """Return how many pixels away a blur still looks."""
    return int(TRUNCATE * sigma + 0.5)


def blur(values: np.ndarray, sigma: float, spacing: Sequence[float], valid: np.ndarray | None = None) -> np.ndarray:
    """Return the Gaussian-weighted mean of the valid pixels round each pixel, as a new float32 array.

    Parameters
    ----------
    values : (*shape) or (*shape, channels) array
        Finite everywhere. Channels are not mixed.
    sigma : float
        In the units of `spacing`.
    spacing : one float per spatial axis
    valid : (*shape) array of bool, optional
        Pixels with no data take the mean of their valid neighbours, or 0 if none is within reach.

    Examples
    --------
    >>> blur(np.array([[5, 5, 99]]), 1, (1, 1), np.array([[True, True, False]])).round(3).tolist()
    [[5.0, 5.0, 5.0]]
    """
    sigmas = [sigma / step for step in spacing]
    if valid is None or valid.all():
        return _blur_axes(values, sigmas)
    weights = valid.reshape(valid.shape + (1,) * (values.ndim - valid.ndim))
    total = _blur_axes(values * weights, sigmas)
    total /= np.maximum(_blur_axes(weights, sigmas), np.finfo(np.float32).tiny)
    return total


def gaussian_taps(sigma: float) -> np.ndarray:
    """Return the weights of a blur along one axis, which sum to 1."""
    reach = blur_reach(sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2) if reach else np.ones(1)
    return (taps / taps.sum()).astype(np.float32)


def _blur_axes(values: np.ndarray, sigmas: list[float]) -> np.ndarray:
    current = np.require(values, np.float32, ["C", "W"])
    for axis, sigma in enumerate(sigmas):
        taps, length = gaussian_taps(sigma), values.shape[axis]
        reach = len(taps) // 2
        if reach == 0 or length == 1:
            continue
        source = current.reshape(int(np.prod(values.shape[:axis])), -1)
        current = np.zeros(values.shape, np.float32)
        _correlate(source, taps, source.shape[1] // length, current.reshape(source.shape))
        # Near the ends, part of the kernel fell outside.
        inside = np.convolve(np.ones(length, np.float32), taps)[reach : reach + length]
        lines = np.moveaxis(current, axis, -1)
        for end in (slice(reach), slice(max(reach, length - reach), None)):
            lines[..., end] /= inside[end]
    return current.copy() if np.may_share_memory(current, values) else current


@compiled()
def _correlate(source: np.ndarray, taps: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Add to each row of `out` that of `source`, shifted by each multiple of `stride` and weighted by its tap."""
    length = source.shape[1]
    for row in range(source.shape[0]):
        for block in range(0, length, BLOCK):
            for tap in range(len(taps)):
                shift, weight = (tap - len(taps) // 2) * stride, taps[tap]
                first, last = max(block, -shift), min(block + BLOCK, length, length - shift)
                if first < last:
                    target, shifted = out[row, first:last], source[row, first + shift : last + shift]
                    for at in range(last - first):
                        target[at] += weight * shifted[at]
