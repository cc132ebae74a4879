"""How well a labelling matches the truth."""

import numpy as np
from scipy.optimize import linear_sum_assignment

import napari_quboseg as qs


def iou(found, wanted):
    return (found & wanted).sum() / (found | wanted).sum()


def matched_accuracy(labels, truth):
    table = np.zeros((truth.max() + 1, labels.max() + 1))
    np.add.at(table, (truth.astype(int), labels), 1)
    return table[linear_sum_assignment(-table)].sum() / truth.size


def accuracy(image, truth, method=None, **keywords):
    """Return the share of pixels that get their true class, where states are numbered darkest first."""
    method = (method or qs.MRF()).replace(n_classes=int(truth.max()) + 1)
    return np.mean(qs.segment(image, method, **keywords).labels == truth + 1)
