"""Each local solver against its peer, and every solver at every size, from an array of costs to an array of labels."""

from functools import partial
from math import prod

import gco
import maxflow
import neal
import numpy as np
from scipy import ndimage

import napari_quboseg as qs
from benchmarks.harness import Row, against, timed
from benchmarks.speed_scale import LIGHT, NOISES, SHAPES, peak_bytes, scene, size_row
from napari_quboseg.energy.qubo import encode

PATIENCE = 20
"""A size is left out if the one before says that it would take more seconds than this."""
GCO_UNITS = 1000
"""gco takes whole numbers, so costs are given to it in thousandths."""


def gaussian_costs(image, levels, noise):
    return ((image[..., None] - levels) ** 2 / (2 * noise**2)).astype(np.float32)


def blobs(shape, n_classes, noise):
    """Blobs some 40 pixels wide whose levels are one apart, under Gaussian noise."""
    rng = np.random.default_rng(0)
    coarse = ndimage.gaussian_filter(rng.normal(size=[length // 8 for length in shape]), 1.25)
    field = ndimage.zoom(coarse, 8, order=1)
    truth = np.digitize(field, np.quantile(coarse, np.arange(1, n_classes) / n_classes))
    return gaussian_costs(truth + rng.normal(0, noise, shape), np.arange(n_classes), noise)


def board(noise):
    """The MRF paper's 40x40 board of four classes, with cells of 10 pixels."""
    levels = np.linspace(0, 255, 4)
    image = levels[(np.indices((40, 40)) // 10).sum(0) % 4] + np.random.default_rng(0).normal(0, noise, (40, 40))
    return gaussian_costs(image, levels, noise)


def pymaxflow(costs, smoothness):
    n_nodes, ndim = costs[..., 0].size, costs.ndim - 1
    graph = maxflow.Graph[float](n_nodes, n_nodes * ndim)
    nodes = graph.add_grid_nodes(costs.shape[:-1])
    graph.add_grid_edges(nodes, smoothness, maxflow.vonNeumann_structure(ndim, directed=True), symmetric=True)
    graph.add_grid_tedges(nodes, costs[..., 1], costs[..., 0])
    graph.maxflow()
    return graph.get_grid_segments(nodes).view(np.uint8)


def gco_expansion(costs, smoothness):
    pairs = smoothness * (1 - np.eye(costs.shape[-1]))
    unary, pairwise = (np.rint(part * GCO_UNITS).astype(np.int32) for part in (costs, pairs))
    return gco.cut_grid_graph_simple(unary, pairwise, n_iter=-1, connect=4).reshape(costs.shape[:-1])


def neal_one_hot(costs, smoothness):
    encoding = encode(qs.Potts.grid(costs, smoothness))
    return encoding.best_of(neal.SimulatedAnnealingSampler().sample(encoding.bqm, num_reads=100, seed=0), 1).states


def solved(costs, smoothness, solver=None):
    return qs.solve(qs.Potts.grid(costs, smoothness), solver)


def race(work, costs, smoothness, solvers, peer, peer_name, floor, goal, allowed):
    """Yield a row per solver. `allowed` is the share by which our energy may exceed the peer's."""
    their_time, states = timed(lambda: peer(costs, smoothness), repeats=1, warm_up=False)
    their_energy = qs.Potts.grid(costs, smoothness).energy(states)
    for solver in solvers:
        repeats = 3 if costs.size > 10**5 else 30
        our_time, solution = timed(partial(solved, costs, smoothness, solver), repeats)
        above = solution.energy / their_energy - 1
        name, quality = f"{type(solver).__name__}, {work}", f"energy {above:+.4%}"
        yield against(name, peer_name, our_time, their_time, floor, goal, quality, above <= allowed)


def solver_by_size(solver, n_classes, noise):
    seconds, pace, remark = {}, 0, ""
    for shape in SHAPES:
        if pace * prod(shape) > PATIENCE:
            remark = f"; larger would take over {PATIENCE} s"
            break
        image, truth, _ = scene(shape, noise)
        levels = np.arange(1, n_classes + 1, dtype=np.float32)
        costs = gaussian_costs(image if n_classes == 2 else image + 2 * (truth[::-1] - 1), levels, noise)
        call = partial(solved, costs, 1 if noise == LIGHT or len(shape) == 3 else 1.5, solver)
        seconds[shape] = timed(call, 1, warm_up=False)[0]
        if seconds[shape] < 1:
            seconds[shape] = timed(call, 1, warm_up=False)[0]
        pace = seconds[shape] / prod(shape)
    return size_row(f"{type(solver).__name__}, {n_classes} classes, noise {noise}", seconds, remark)


def rows():
    for shape, floor, goal in (((2048, 2048), 3, 8), ((128, 128, 128), 2, 6)):
        for noise, smoothness in ((0.5, 1), (1.5, 1.5 if len(shape) == 2 else 1)):
            work, costs = f"2 classes, {'x'.join(map(str, shape))}, noise {noise}", blobs(shape, 2, noise)
            yield from race(work, costs, smoothness, [qs.GraphCut()], pymaxflow, "PyMaxflow", floor, goal, 1e-9)
    for n_classes, noise, smoothness in ((4, 0.5, 1), (5, 1, 1.25), (4, 1.5, 1.5)):
        work, costs = f"{n_classes} classes, 1024x1024, noise {noise}", blobs((1024, 1024), n_classes, noise)
        yield from race(work, costs, smoothness, [qs.MessagePassing(), qs.GraphCut()], gco_expansion, "gco", 8, 25, 0)
    work = "4 classes, 40x40, noise 50"
    yield from race(work, board(50), 1, [qs.Anneal()], neal_one_hot, "neal", 2000, 20_000, 1e-3)
    peak = peak_bytes(partial(solved, blobs((2000, 2000), 2, 1), 1.25)) / 2000**2
    yield Row("GraphCut, 2 classes, 2000x2000: peak memory", peak, "bytes a pixel", lower_is_better=True)
    for solver in (qs.GraphCut(), qs.MessagePassing(), qs.Anneal(), qs.Neal(), qs.SimulatedQPU()):
        for noise in NOISES:
            yield solver_by_size(solver, 4 if isinstance(solver, qs.MessagePassing) else 2, noise)
