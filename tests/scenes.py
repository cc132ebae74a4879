"""Generated scenes with known classes, which are numbered from 0."""

import numpy as np
from scipy import ndimage


def blobs(shape, n_classes, width=10, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), width)
    return np.digitize(field, np.quantile(field, np.arange(1, n_classes) / n_classes))


def patches(n_classes, shape=(96, 96), width=7, seed=0):
    """Return states from 0 to `n_classes - 1`, in rounded patches."""
    noise = np.random.default_rng(seed).normal(size=(n_classes, *shape))
    return ndimage.gaussian_filter(noise, (0, *[width] * len(shape))).argmax(0)


def noisy(levels, deviation, seed=0):
    return levels + np.random.default_rng(seed).normal(0, deviation, np.shape(levels))


def speckled(power, looks=1, seed=0):
    """Return an intensity image."""
    return power * np.random.default_rng(seed).gamma(looks, 1 / looks, np.shape(power))


def coarse_speckle(shape, width=0.9, seed=0):
    """Return the amplitude of one look with unit power, whose neighbours are correlated as in a real radar image."""
    parts = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, *shape)), (0, width, width))
    return np.hypot(*parts) / (parts.std() * np.sqrt(2))


def ball(shape, centre, radius, spacing=None):
    grid = np.ogrid[tuple(map(slice, shape))]
    steps = spacing or (1,) * len(shape)
    return sum(((along - at) * step) ** 2 for along, at, step in zip(grid, centre, steps, strict=True)) <= radius**2


def photographed(cells, noise=0.1, seed=0):
    """Return bright cells on a dark ground, slightly blurred within each plane, with noise."""
    blurred = ndimage.gaussian_filter(cells.astype(np.float32), 0.8, axes=(-2, -1))
    return blurred + np.random.default_rng(seed).normal(0, noise, cells.shape).astype(np.float32)
