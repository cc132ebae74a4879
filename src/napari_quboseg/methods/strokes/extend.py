"""Move a border: the stroke's id is close by, and takes the ground that it should have had."""

import numpy as np

from napari_quboseg.methods.base import Run
from napari_quboseg.methods.shared.masks import attached
from napari_quboseg.methods.strokes.edit import Edit
from napari_quboseg.methods.strokes.layout import Layout
from napari_quboseg.methods.strokes.view import View, lead, log_odds, weigh

# Each row counts as far as its case holds. Fitted to simulated corrections of ultrasound, mammograms, photographs,
# nuclei, ships and generated cells, with dabs and lines, on and off the middle of the error.
WEIGHTS = {
    "always": {
        "bias": 0.56,
        "ahead": 1.08,
        "colour": 1.57,
        "colour around": -1.77,
        "detour": 0.65,
        "changes": 0.41,
        "on an edge": 0.78,
        "settled": -0.58,
        "beyond": 0.21,
        "from stroke": -0.57,
        "taper": 0.3,
        "oval": 0.78,
        "from pins": 1.96,
        "near marks": 0.3,
    },
    "erasing": {"bias": -0.12, "fine colour": 0.59, "on an edge": -0.64, "detour": -0.51},
    "thin": {"bias": -0.76, "colour": -1.17, "level": 3.52, "rounds off": 2.58},
    "murky": {"bias": 0.35, "colour": -0.19, "beyond": 1.03, "level": -0.82, "taper": 0.47},
    "clear": {"like kin": 0.12, "like marks": 0.53, "level": -0.82, "oval": -0.73},
}
SMOOTHNESS = 2.0


def extend(edit: Edit, depth: float, erases: bool, run: Run) -> np.ndarray:
    """Return the blocks that the stroke's id should take. `depth` is the stroke's, in pixels."""
    view, layout = edit.view, Layout(edit, depth)
    cues, murk = _image_cues(view, layout)
    cues |= layout.cues(erases)
    cases = {
        "always": 1.0,
        "erasing": float(erases),
        "thin": float(np.exp(-depth / 6)),
        "murky": murk,
        "clear": float(cues["fine colour"][view.stroke].mean()) / 2,
    }
    gain = weigh({case: weigh(cues, WEIGHTS[case]) for case in cases}, cases)
    smoothness = SMOOTHNESS * layout.scale**0.75
    taken = view.cut(gain, smoothness, view.stroke | layout.kin, edit.free_blocks, layout.pins, run)
    return attached(taken, view.stroke)


def _image_cues(view: View, layout: Layout) -> tuple[dict[str, np.ndarray], float]:
    """Return what the image says, and how far the colours on the two sides of the border overlap, from 0 to 1."""
    stroke, likelihood, scale = view.stroke, view.mixtures.likelihood, layout.scale
    away = layout.from_stroke / scale
    winding, from_core = view.across_borders(stroke), view.across_borders(layout.core)
    nearby = np.exp(-np.minimum(away / 2, 20)) + 0.02
    with_stroke = (away < 1.5) * np.exp(-np.minimum(winding / scale, 4) / 0.15)
    apart = ((1 - lead(winding, from_core)) * np.minimum(away / 2, 1)) ** 2
    like_stroke = likelihood(stroke + layout.contested * with_stroke)
    like_rest = likelihood(layout.contested * nearby * apart + layout.pins / 2)
    like_kin = likelihood(layout.kin * nearby)
    colour = log_odds((like_stroke + like_kin) / 2, like_rest)
    chance = view.probability(colour)
    steepness = view.steepness(max(1, scale / 5))
    cues = {
        "bias": np.ones_like(colour),
        "ahead": lead(view.across_borders(stroke | layout.deep_kin), from_core),
        "fine colour": colour,
        "colour": view.blur(colour, scale / 4),
        "colour around": view.blur(colour, 0.7 * scale),
        "like kin": log_odds(likelihood(layout.ours), likelihood(layout.core)),
        "like marks": log_odds(likelihood(stroke | layout.marks), likelihood(layout.pins)),
        "detour": -np.minimum(view.through((1 - chance) ** 2 / scale, stroke), 2),
        "changes": -np.minimum(view.across_changes(chance, stroke, scale), 2),
        # People count an object's blurred rim as part of it.
        "on an edge": np.log(steepness + 0.3),
        # Where the present border follows an edge, it is probably right.
        "settled": np.log(view.blur(steepness, max(1, 0.3 * scale))[layout.nearest_kin] + 0.3),
    }
    return cues, min(2 * float(np.minimum(like_kin, like_rest)[view.valid].mean()), 1)
