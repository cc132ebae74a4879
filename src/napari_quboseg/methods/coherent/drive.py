"""Fit the drive to examples of each class by least squares, and evaluate it."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from napari_quboseg.compiled import compiled
from napari_quboseg.methods.coherent.learned import DEGREE, Drive
from napari_quboseg.methods.shared.kmeans import kmeans, nearest

POLYNOMIAL_DIMENSIONS = 3
CENTRES, FEWEST_PER_CLASS = 40, 5
# Distances are measured against the scatter within classes. Strokes show too little of it, so some of the whole
# image's is added: in its own shape, and in every direction alike.
FROM_IMAGE, IN_EVERY_DIRECTION = 0.02, 0.005
# A Gaussian's variance, over that of the examples about their nearest centre, which is taken to be at least this.
WIDTH, LEAST_VARIANCE = 2.0, 0.5
# Some centres also have a much wider term, which reaches values beyond those that were painted.
WIDE_EVERY, WIDER = 4, 16
RIDGE = 1e-3
# Pixels that the kernel takes at once, few enough to stay in the fastest cache.
BLOCK = 256


def fit_polynomial(examples: Sequence[np.ndarray], targets: np.ndarray) -> Drive:
    """Fit a polynomial of degree 6 in the leading principal components. `targets` has a row for each class."""
    every = np.concatenate(examples).astype(float)
    centred = every - every.mean(0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -POLYNOMIAL_DIMENSIONS:]
    low, high = (every @ axes).min(0), (every @ axes).max(0)
    half_range = np.maximum((high - low) / 2, 1e-6 + 0.05 * (high - low).max())
    drive = Drive(origin=(axes @ (low + high) / 2).tolist(), projection=(axes / half_range).tolist())
    # A clean image gives only a few distinct examples. Of the polynomials through them, prefer low degrees.
    return _solved(drive, examples, targets, 1e-9 * 8.0 ** _powers(len(low)).sum(1))


def fit_gaussians(
    examples: Sequence[np.ndarray], targets: np.ndarray, image_sample: np.ndarray, rng: np.random.Generator
) -> Drive:
    """Fit a sum of Gaussians. With one mode for each class, features unlike any example leave it in the vacuum."""
    within = np.mean([_scatter(each) for each in examples], 0)
    total = _scatter(image_sample)
    scatter = within + FROM_IMAGE * total + (IN_EVERY_DIRECTION * total.diagonal().mean() + 1e-9) * np.eye(len(total))
    origin, projection = image_sample.mean(0, dtype=float), np.linalg.inv(np.linalg.cholesky(scatter)).T
    clouds = [(each[:: len(each) // 400 + 1] - origin) @ projection for each in examples]
    count = max(CENTRES // len(examples), FEWEST_PER_CLASS)
    groups = [kmeans(cloud, count, rng, restarts=1, rounds=4) for cloud in clouds]
    narrow, points = np.concatenate(groups), np.concatenate(clouds)
    wide = np.concatenate([group[::WIDE_EVERY] for group in groups])
    variance = WIDTH * max(np.square(points - narrow[nearest(points, narrow)]).sum(1).mean(), LEAST_VARIANCE)
    drive = Drive(
        origin=origin.tolist(),
        projection=projection.tolist(),
        centres=np.concatenate([narrow, wide]).tolist(),
        sharpness=[0.5 / variance] * len(narrow) + [0.5 / variance / WIDER] * len(wide),
    )
    return _solved(drive, examples, targets, np.append(np.full(len(drive.centres), RIDGE), 1e-9))


def evaluator(drive: Drive) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from features, (pixels, features), to the float32 drive of each mode, (pixels, modes)."""
    origin, projection, centres, sharpness, weights = (
        np.array(part, np.float32)
        for part in (drive.origin, drive.projection, drive.centres, drive.sharpness, drive.weights)
    )

    def evaluate(rows: np.ndarray) -> np.ndarray:
        points = _projected(np.subtract(rows.T, origin[:, None], order="C", dtype=np.float32), projection)
        if not drive.centres:
            return _monomials(points).T @ weights
        driven = np.empty((len(rows), weights.shape[1]), np.float32)
        _sum_gaussians(points, centres, sharpness, weights, driven)
        return driven

    return evaluate


def _solved(drive: Drive, examples: Sequence[np.ndarray], targets: np.ndarray, ridge: np.ndarray) -> Drive:
    """Return the drive with its weights. Every class counts alike, however much of it is painted."""
    terms = [_terms(drive, each) for each in examples]
    # Not through BLAS, whose threads go on spinning and take a core from the work that follows.
    normal = np.mean([np.einsum("in,jn->ij", each, each) / each.shape[1] for each in terms], 0) + np.diag(ridge)
    wanted = np.transpose([each.mean(1) for each in terms]) @ targets / len(terms)
    return drive.replace(weights=np.linalg.solve(normal, wanted).tolist())


def _terms(drive: Drive, features: np.ndarray) -> np.ndarray:
    """Return the value of every term, (terms, pixels). After the Gaussians comes a constant."""
    points = (features - np.array(drive.origin)) @ np.array(drive.projection)
    if not drive.centres:
        return _monomials(points.T)
    exponents = cdist(drive.centres, points, "sqeuclidean") * np.array(drive.sharpness)[:, None]
    # Far smaller numbers are slow to multiply.
    return np.vstack([np.exp(-np.minimum(exponents, 60)), np.ones(len(points))])


def _monomials(points: np.ndarray) -> np.ndarray:
    # Beyond the examples a polynomial soon runs wild, so it is held at its last value.
    raised = np.cumprod([np.ones_like(points), *[np.clip(points, -1, 1)] * DEGREE], 0)
    return raised[_powers(len(points)), np.arange(len(points))].prod(1)


@compiled(fastmath=True)
def _projected(features: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Return `projection.T @ features`. BLAS would start threads of its own, which fight the crew's for the cores."""
    points = np.zeros((projection.shape[1], features.shape[1]), np.float32)
    for axis in range(len(points)):
        for feature in range(len(features)):
            along, values, weight = points[axis], features[feature], projection[feature, axis]
            if weight:
                for at in range(len(along)):
                    along[at] += weight * values[at]
    return points


@compiled(fastmath=True)
def _sum_gaussians(
    points: np.ndarray, centres: np.ndarray, sharpness: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Write the weighted sum of the terms at `points`, (dimensions, pixels), to `out`, (pixels, modes)."""
    term, sums = np.empty(BLOCK, np.float32), np.empty((weights.shape[1], BLOCK), np.float32)
    for start in range(0, len(out), BLOCK):
        size = min(BLOCK, len(out) - start)
        for mode in range(len(sums)):
            for at in range(size):
                sums[mode, at] = weights[-1, mode]
        for centre in range(len(centres)):
            for at in range(size):
                term[at] = 0
            for axis in range(len(points)):
                along, middle = points[axis, start : start + size], centres[centre, axis]
                for at in range(size):
                    term[at] += (along[at] - middle) * (along[at] - middle)
            rate = sharpness[centre] / np.float32(1024)
            for at in range(size):
                # (1 - x / 1024) ** 1024 is within 0.0003 of exp(-x), and unlike exp it is vectorised.
                power = max(np.float32(1) - rate * term[at], np.float32(0.97))
                for _ in range(10):
                    power *= power
                term[at] = power
            for mode in range(len(sums)):
                total, weight = sums[mode], weights[centre, mode]
                for at in range(size):
                    total[at] += weight * term[at]
        for at in range(size):
            for mode in range(len(sums)):
                out[start + at, mode] = sums[mode, at]


def _powers(dimensions: int) -> np.ndarray:
    return np.array([each for each in product(range(DEGREE + 1), repeat=dimensions) if sum(each) <= DEGREE])


def _scatter(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(0, dtype=float)
    return centred.T @ centred / len(points)
