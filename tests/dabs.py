"""Made-up cells and dabs, for the tests of correction."""

import numpy as np
from scipy import ndimage as ndi

import napari_quboseg as qs
from tests.scenes import ball


def echoed(reflectance, seed=0):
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
