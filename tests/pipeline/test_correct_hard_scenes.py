"""Corrections where the image misleads: speckle, bright spots, faint borders and loose strokes."""

import numpy as np
import pytest

from tests.dabs import World, echoed
from tests.measures import iou
from tests.scenes import photographed


@pytest.fixture
def plane():
    return World((120, 140), (1, 1))


def test_a_faint_lesion_is_found_and_not_a_grain_of_its_speckle():
    world = World((400, 400), (1, 1))
    lesion = world.ball(0, 0, 60)
    for seed in range(3):
        assert iou(world.dab(echoed(1 - 0.3 * lesion, seed), lesion * 0, 12, -10, 1) == 1, lesion) > 0.85


def test_a_ship_is_found_and_not_only_the_bright_spot_under_the_dab():
    world = World((300, 300), (1, 1))
    rows, columns = np.indices(world.shape) - 150
    ship = np.hypot(rows / 12, columns / 60) < 1
    image = echoed(0.1 + ship + 1.2 * world.ball(0, 10, 6))
    assert iou(world.dab(image, ship * 0, 0, 10, 1) == 1, ship) > 0.75


def test_a_scrap_of_a_mask_grows_into_the_whole_object():
    world = World((400, 400), (1, 1))
    lesion = world.ball(0, 0, 70)
    assert iou(world.dab(echoed(1 - 0.4 * lesion), world.ball(0, -50, 6) * 1, 0, 10, 1) == 1, lesion) > 0.85


@pytest.mark.parametrize("radius", [4, 5, 7, 20])
def test_erasing_a_shallow_leak_with_a_wider_brush_spares_the_object(plane, radius):
    cell, leaky = plane.ball(0, 0, radius), plane.ball(0, 0, radius + 2)
    found = plane.dab(photographed(cell), leaky * 3, 0, radius + 1, 0) == 3
    assert found[cell].mean() > 0.9
    assert found[leaky & ~cell].mean() < 0.85


def test_erasing_beside_a_slender_object_that_hardly_shows_does_not_take_all_of_it():
    world = World((36, 36, 60), (1, 1, 1))
    rod = np.any([world.ball(0, column, 5) for column in range(-20, 21)], axis=0)
    found = world.dab(photographed(0.05 * rod), (rod | world.ball(6, 0, 5)) * 1, 7, 0, 0) == 1
    assert found[rod].mean() > 0.8


def test_a_bright_spot_does_not_save_an_erased_object(plane):
    cell = plane.ball(0, 0, 20)
    assert not plane.dab(photographed(cell + 0.8 * plane.ball(0, 0, 9), 0.03), cell * 3, 0, 0, 0).any()


def test_paint_on_the_plain_ground_between_cells_of_one_id_does_not_flood():
    world = World((240, 240), (1, 1))
    cells = np.any([world.ball(row, column, 24) for row in (-45, 45) for column in (-45, 45)], axis=0)
    assert (world.dab(photographed(cells), cells * 1, 0, 0, 1) != cells).sum() < 100


@pytest.mark.parametrize("noise", [0.01, 0.1, 0.3, 3])
@pytest.mark.parametrize("distance", [30, 150])
def test_two_dabs_of_one_id_on_a_wide_ramp_of_light_are_not_joined(noise, distance):
    world = World((500, 500), (1, 1))
    image = np.linspace(0, 1, 500) + np.random.default_rng(0).normal(0, noise, world.shape)
    earlier = world.ball(0, -distance, 4)
    assert world.dab(image, earlier * 1, 0, 0, 1, pinned=earlier).sum() < 200


@pytest.mark.parametrize("noise", [0, 0.05, 0.2])
def test_the_bright_middle_of_a_vignette_is_no_object(noise):
    world = World((400, 400), (1, 1))
    rows, columns = np.indices(world.shape) / 200 - 1
    image = -(rows**2 + columns**2) / 2 + np.random.default_rng(0).normal(0, noise, world.shape)
    assert world.dab(image, np.zeros(world.shape, int), -20, 20, 1).sum() < 100
