"""The array's accuracy before cleaning, for every preset: on public data, and on scenes that probe its faults.

python benchmarks/accuracy.py      (without SEAMFLOW_DATA, only the generated scenes)
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import traps
import travel
from common import SETS, Method, errors, samples, score
from numpy.typing import NDArray
from scipy import ndimage
from scipy.stats import gmean

import seamflow
from seamflow import scenes
from seamflow.datasets import endpoint_error
from seamflow.study import peers
from seamflow.study.scores import SURE, Tally, distance, steps
from seamflow_golden import schedule
from seamflow_golden.field import Field
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.presets import PRESETS

Figures = dict[str, float]
Mask = NDArray[np.bool_]

NO_LINES = {"levels.lines": False}
NO_TREND = {"hardware.trend": False}
TEXTURES = 40


def field(frames: Sequence[NDArray[np.uint8]], config: Config, exact: bool = True) -> Field:
    """Of the last pair."""
    *_, last = schedule.track(frames, config, exact)
    return last


def set_error(config: Config, set_name: str) -> float:
    return score(errors(flow_of(config), set_name), set_name)


def middlebury(config: Config) -> Figures:
    fixed, floating = Tally(), Tally()
    for _, *frames, truth in samples("middlebury"):
        one, other = field(frames, config), field(frames, config, exact=False)
        fixed.against_truth(one.flow, one.lines, truth)
        fixed.against_float(one.flow, other.flow)
        floating.against_truth(other.flow, None, truth)
    return {
        "Middlebury": fixed.scores()["endpoint_error"],
        "Middlebury, float": floating.scores()["endpoint_error"],
        "Middlebury, no lines": set_error(config.replace(NO_LINES), "middlebury"),
        "fixed from float": fixed.scores()["mean_distance"],
        "lines, F-measure": fixed.scores()["boundary_f_measure"],
    }


def on_set(config: Config, set_name: str) -> Figures:
    """The set's error, and how far a confidence over 0.5 can be relied on, in per cent of all its vectors."""
    tally, pair_errors = Tally(), []
    for _, first, second, truth in samples(set_name):
        result = seamflow.estimate(first, second, config=config, clean=False)
        tally.confidence_against_truth(result.flow, result.confidence, truth)
        pair_errors.append(endpoint_error(result.flow, truth))
    shares = {name: 100 * share for name, share in tally.scores().items()}
    return {"error": score(pair_errors, set_name), **shares}


def dis_lines() -> Figures:
    tally = Tally()
    for _, first, second, truth in samples("middlebury"):
        flow = peers.dis_medium(first, second)
        tally.against_truth(flow, steps(flow) > peers.LINE_STEP, truth)
    return {"lines, F-measure": tally.scores()["boundary_f_measure"]}


def flow_of(config: Config) -> Method:
    return lambda *frames: field(frames, config).flow


def travelling(method: Method, seeds: Sequence[int] = range(12)) -> Figures:
    """The geometric mean of the errors on generated journeys."""
    figures = {}
    for name, journey in (("a slanted ground plane", travel.ground_plane), ("a street", travel.street)):
        pairs = map(journey, seeds)
        figures[name] = gmean(
            [endpoint_error(method(first, second), truth) for first, second, truth in pairs]
        )
    return figures


def sure_and_wrong(pair: travel.Pair, config: Config) -> float:
    """The share of the scored vectors that are over 1 px off, with a confidence over 0.5."""
    result = field(pair[:2], config)
    error = distance(result.flow, pair.truth)
    return float(((error > 1) & (result.confidence > SURE))[~np.isnan(error)].mean())


def trapped(config: Config) -> Figures:
    """The largest share of vectors that are sure and wrong, in per cent."""
    pairs = {
        "a line slides along itself, at 7 angles": [traps.painted_line(angle) for angle in range(0, 91, 15)],
        "faint texture under still column noise": [traps.striped_sensor(seed) for seed in range(3)],
        "a mesh moves 2 px, at 5 periods and 3 angles": [
            traps.mesh(period, angle) for period in (7, 11, 16, 23, 32) for angle in (0, 20, 45)
        ],
    }
    return {name: 100 * max(sure_and_wrong(pair, config) for pair in kind) for name, kind in pairs.items()}


def slow_bias(config: Config) -> float:
    """By how much a drift of 0.1 px is overstated."""
    scene = scenes.pan(320, 240, (0.1, 0), noise=1)
    return float(field(scene.frames, config).flow[20:-20, 20:-20, 0].mean() - 0.1)


def scene_error(scene: scenes.Scene, config: Config) -> float:
    """Where the first frame stays in view."""
    truth = np.where(scene.occluded()[..., None], np.float32(np.nan), scene.flow())
    return endpoint_error(field(scene.frames, config).flow, truth)


def mended(config: Config) -> Figures:
    """Endpoint errors on scenes that a plain pyramid gets badly wrong."""
    sizes = (16, 16), (24, 20), (32, 32)
    small = (scenes.pan(*size, (1.25, -0.5), seed=seed) for size in sizes for seed in range(8))
    return {
        "a shift of 100 px": scene_error(scenes.pan(640, 480, (100, 0), noise=2), config),
        "a roll of 10 degrees": scene_error(scenes.pan(320, 240, (0, 0), turn=10, noise=1), config),
        "bias on a drift of 0.1 px": slow_bias(config),
        "a wall grows 2% brighter": scene_error(scenes.wall(exposure=1.02, noise=1), config),
        "the same with no noise, 640x480": scene_error(scenes.wall(640, 480, exposure=1.02), config),
        "the worst of 24 small frames": max(scene_error(scene, config) for scene in small),
    }


def confidences(config: Config) -> Figures:
    """Mean confidence where the flow is right, and where it is known to fail."""
    texture, fast = scenes.pan(320, 240, noise=2), scenes.square(320, 240, side=16, velocity=(16, 0), noise=2)
    cut = texture.frames[0], scenes.pan(320, 240, noise=2, seed=1).frames[0]
    far, rolling = scenes.pan(320, 240, (0, 20), noise=2), scenes.pan(320, 240, (0, 0), turn=5, noise=2)
    trust = {
        "confidence: moving texture": field(texture.frames, config).confidence,
        "confidence: past the warp's reach": field(far.frames, config).confidence[~far.occluded()],
        "confidence: a roll of 5 degrees": field(rolling.frames, config).confidence[~rolling.occluded()],
        "confidence: 16 px moving 16 px": field(fast.frames, config).confidence[fast.mask() > 0],
        "confidence: noise on a bare wall": field(scenes.wall(noise=2).frames, config).confidence,
        "confidence: a scene cut": field(cut, config).confidence,
    }
    return {name: float(values.mean()) for name, values in trust.items()}


def encloses(lines: Mask, shape: Mask) -> bool:
    """Whether lines cut the shape off from the frame's border, and little else with it."""
    height, width = shape.shape
    grid = np.zeros((2 * height, 2 * width), bool)  # pixels, with their whole links between them
    grid[::2, ::2], grid[::2, 1::2], grid[1::2, ::2] = True, ~lines[..., 0], ~lines[..., 1]
    regions = ndimage.label(grid)[0][::2, ::2]
    inside = ~np.isin(regions, np.concatenate([regions[[0, -1]].ravel(), regions[:, [0, -1]].ravel()]))
    core, ground = ndimage.binary_erosion(shape, iterations=2), ~ndimage.binary_dilation(shape, iterations=3)
    return bool(inside[core].mean() > 0.9 and inside[ground].mean() < 0.05)


def moving_square(config: Config) -> Figures:
    """A 12 px square that moves half a pixel a frame on 32x32, at the fourth pair."""
    enclosed, near_edge = 0, []
    for seed in range(TEXTURES):
        scene = scenes.square(length=5, seed=seed)
        shape = scene.mask(3) > 0
        edge = ndimage.maximum_filter(shape, 7) & ~ndimage.minimum_filter(shape, 7)
        fields = field(scene.frames, config), field(scene.frames, config.replace(NO_LINES))
        enclosed += encloses(fields[0].lines, shape)
        near_edge.append([distance(each.flow, scene.flow(3))[edge].mean() for each in fields])
    with_lines, without = np.mean(near_edge, axis=0).tolist()
    return {
        "enclosed": enclosed,
        "error within 3 px of the edge": with_lines,
        "the same with no lines": without,
    }


def print_table(columns: dict[str, Figures]) -> None:
    print("| | " + " | ".join(columns) + " |\n|---|" + "---:|" * len(columns))
    for name in next(iter(columns.values())):
        cells = (
            format(figures[name], "d" if name == "enclosed" else ".3f") if name in figures else ""
            for figures in columns.values()
        )
        print(f"| {name} | " + " | ".join(cells) + " |")
    print(flush=True)


def print_sets(configs: dict[str, Config]) -> None:
    """A table for each of the figures of `on_set`, with a row for each set."""
    results = {
        name: {set_name: on_set(config, set_name) for set_name in SETS} for name, config in configs.items()
    }
    dis = {"DIS medium": {name: score(errors(peers.dis_medium, name), name) for name in SETS}}
    for figure in ("error", "outliers_among_sure", "sure_among_right"):
        columns = {name: {key: row[figure] for key, row in rows.items()} for name, rows in results.items()}
        print(figure)
        print_table(columns | dis if figure == "error" else columns)


def main() -> None:
    configs = {name: Config.preset(name) for name in PRESETS}
    pyramids = {name: config for name, config in configs.items() if not config.chip}

    def each(trial: Callable[[Config], Any], among: dict[str, Config]) -> dict[str, Figures]:
        return {name: trial(config) for name, config in among.items()}

    if os.environ.get("SEAMFLOW_DATA"):
        print_sets(pyramids | {"default, grid 2": configs["default"].replace({"settings.grid": 2})})
        print_table(each(middlebury, configs) | {"DIS medium": dis_lines()})
    journeys = pyramids | {"default, no trend": configs["default"].replace(NO_TREND)}
    methods = {name: flow_of(config) for name, config in journeys.items()} | {"DIS medium": peers.dis_medium}
    print_table({name: travelling(method) for name, method in methods.items()})
    print_table(each(lambda config: mended(config) | confidences(config) | trapped(config), pyramids))
    print_table(each(moving_square, {"chip": configs["chip"]}))


if __name__ == "__main__":
    main()
