"""For any fixed pattern of cut links, the ODE and the float model descend to the sparse solve's state."""

from types import SimpleNamespace

import numpy as np
import pytest

from seamflow import scenes
from seamflow_golden import schedule
from seamflow_golden.dynamics import Network, dynamics, energy, line_drive, steady_state
from seamflow_golden.engine import run_pass
from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import OMEGAS, Config

CHIP = Config.preset("chip")
SEEDS = range(12)


def problem(seed):
    """Random frames, settings, cut links and start. Some have a bare half, and some every link cut."""
    random = np.random.default_rng(seed)
    width, height = random.integers(8, 15, 2)
    first, second = scenes.pan(width, height, random.uniform(-1, 1, 2), noise=3, seed=seed).frames
    if seed % 3 == 0:
        first[:, : width // 2] = second[:, : width // 2] = 90
    smoothness = 2.0 ** random.integers(6, 13)
    settings = {
        "smoothness": smoothness,
        "bias": smoothness * 10 ** random.uniform(-1.2, 0.3),
        "reference": random.uniform(-2, 2, 2).tolist(),
        "leak": random.choice([0, 1 / 16]),
    }
    lines = random.random((height, width, 2)) < [0, 0.2, 0.6, 1][seed % 4]
    lines[:, -1, 0] = lines[-1, :, 1] = False
    start = random.uniform(-20, 20, lines.shape)
    return SimpleNamespace(
        frames=(first, second), config=CHIP.replace({"settings": settings}), lines=lines, start=start
    )


def holding(lines):
    """Line states, as the array stores them, that are too far from zero for one sweep to change a link."""
    height, width, _ = lines.shape
    links = np.pad(lines, ((1, 0), (1, 1), (0, 0)))
    y = np.arange(height)[:, None]
    x = 2 * np.arange((width + 1) // 2) + y % 2
    sides = links[y + 1, x, 0], links[y + 1, x + 1, 0], links[y, x + 1, 1], links[y + 1, x + 1, 1]
    return np.where(np.stack(sides, axis=1), 1e9, -1e9).astype(np.float32)


def never_rises(energies, tolerance):
    return np.all(np.diff(energies) <= tolerance * np.array(energies[1:]))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_ode_descends_to_the_steady_state(seed):
    case = problem(seed)
    run = dynamics(*case.frames, case.config, flow=case.start, lines=case.lines, duration=500, samples=500)
    assert np.array_equal(run.flow[0], case.start) and np.array_equal(run.lines[-1], case.lines)
    assert never_rises(run.energy, 1e-8)
    assert run.flow[-1] == pytest.approx(steady_state(*case.frames, case.config, case.lines), abs=1e-3)


@pytest.mark.parametrize("omega", OMEGAS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_float_model_descends_to_the_steady_state(seed, omega):
    case = problem(seed)
    config = case.config.replace({"settings.relaxation": omega})
    network, state, unit = Network(*case.frames, config), holding(case.lines), 2**config.formats.flow.fraction
    cut = network.pack_links(case.lines, "lines")
    flow, energies = np.ascontiguousarray(np.moveaxis(case.start * unit, -1, 0), np.float32), []
    for _ in range(600):
        energies.append(network.energy(flow.ravel().astype(float) / unit, cut))
        result = run_pass(*case.frames, flow, state, config, final=False)
        flow = result.flow
    assert np.array_equal(result.lines, case.lines)
    assert never_rises(energies, 1e-6)
    assert np.dstack(flow) / unit == pytest.approx(steady_state(*case.frames, config, case.lines), abs=1e-3)


def test_energy_is_the_sum_of_its_three_terms():
    first = np.tile(10 * np.arange(8, dtype=np.uint8), (8, 1))  # Ex is 10, and 5 in the outer columns
    config = CHIP.replace({"settings": {"smoothness": 64, "bias": 3, "reference": (1, 2), "leak": 1 / 16}})
    flow, lines = np.zeros((8, 8, 2)), np.zeros((8, 8, 2), bool)
    flow[3, 3, 0], lines[3, 3, 0] = 1, True
    data, bias, links = 63 * 2**2 + 12**2, 3 * (63 * 5 + 4), 64 * (3 + 1 / 16)
    assert energy(first, first + 2, config, flow, lines) == pytest.approx(data + bias + links)


@pytest.mark.parametrize("smoothness", [2048, 16])  # the second is stiff
def test_live_lines_come_to_rest_at_their_drive(smoothness):
    frames = scenes.square(16, 16, side=6).frames
    config = CHIP.replace({"settings": {"smoothness": smoothness, "violation_drive": 0.002}})
    run = dynamics(*frames, config, duration=1000, samples=2)
    assert run.lines[-1].any() and np.array_equal(run.lines[-1], run.state[-1] > 0)
    assert run.state[-1] == pytest.approx(line_drive(*frames, config, run.flow[-1]), abs=1e-3)
    assert abs(run.flow[-1] - steady_state(*frames, config, run.lines[-1])).mean() < 0.005


def test_a_pyramid_gives_the_network_of_one_pass_at_its_finest_level():
    frames = scenes.square(24, 20, side=8).frames
    changes = {"hardware": {"sweeps": 16, "median": False}, "levels": {"passes": [1], "lines": False}}
    config = Config().replace(changes | {"settings": {"smoothness": 0.25, "relaxation": 1.5}})
    (field,) = schedule.track(frames, config, exact=False)
    assert field.flow == pytest.approx(dynamics(*frames, config).flow[-1], abs=1e-3)


def test_refusals():
    bare = np.zeros((8, 8), np.uint8)
    with pytest.raises(InputError, match=r"settings\.bias above 0"):
        steady_state(bare, bare, CHIP.replace({"settings.bias": 0}), np.zeros((8, 8, 2)))
    with pytest.raises(InputError, match="at most 19,200 pixels"):
        dynamics(*np.zeros((2, 480, 640), np.uint8), CHIP)
    with pytest.raises(InputError, match=r"lines must be .* \(8, 8, 2\)"):
        dynamics(bare, bare, CHIP, lines=bare)
    with pytest.raises(InputError, match="positive duration"):
        dynamics(bare, bare, CHIP, duration=0)
