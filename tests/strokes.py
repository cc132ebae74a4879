"""Made-up cells for the tests of correction and of the local MRF."""

import numpy as np
from scipy import ndimage as ndi

import napari_quboseg as qs


def ball(shape, centre, radius, spacing=None):
    grid = np.ogrid[tuple(map(slice, shape))]
    steps = spacing or (1,) * len(shape)
    return sum(((along - at) * step) ** 2 for along, at, step in zip(grid, centre, steps, strict=True)) <= radius**2


def photographed(cells, noise=0.1, seed=0):
    """Return bright cells on a dark ground, slightly blurred within each plane, with noise."""
    blurred = ndi.gaussian_filter(cells.astype(np.float32), 0.8, axes=(-2, -1))
    return blurred + np.random.default_rng(seed).normal(0, noise, cells.shape).astype(np.float32)


def iou(found, wanted):
    return (found & wanted).sum() / (found | wanted).sum()


def speckled(reflectance, seed=0):
    """Return an ultrasound or radar image: blurred, with grains a few pixels wide."""
    grains = ndi.gaussian_filter(np.random.default_rng(seed).exponential(size=reflectance.shape), 1)
    return ndi.gaussian_filter(np.float32(reflectance), 2) * grains


class World:
    """Draws balls on a grid's middle plane, at a row and a column counted from its centre."""

    def __init__(self, shape, spacing):
        self.shape, self.spacing = shape, spacing

    def ball(self, row, column, radius):
        centre = np.array(self.shape) // 2 + (0, row, column)[-len(self.shape) :]
        return ball(self.shape, centre, radius, self.spacing)

    def dab(self, image, labels, row, column, label, **keywords):
        edited = labels.copy()
        edited[self.ball(row, column, 2.5)] = label
        return qs.correct(image, labels, edited, spacing=self.spacing, **keywords).labels
