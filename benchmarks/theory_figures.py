"""Regenerate the figures of docs/theory.md from generated scenes.

python benchmarks/theory_figures.py
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from seamflow import scenes
from seamflow.study.scores import distance
from seamflow_golden import schedule
from seamflow_golden.dynamics import dynamics, energy, steady_state
from seamflow_golden.engine import run_pass
from seamflow_golden.spec.config import Config
from seamflow_sim.benches import steady_state as bench

FOLDER = Path(__file__).parents[1] / "docs" / "theory"
CHIP = Config.preset("chip")
NO_LINES = CHIP.replace({"levels.lines": False})
UNIT = 2**CHIP.formats.flow.fraction
BLUE, RED = "#3578c8", "#d0452f"
STYLES: dict[str, dict[str, Any]] = {
    "ODE": {"color": "black"},
    "float": {"color": BLUE, "linestyle": "--"},
    "fixed": {"color": RED, "linestyle": ":"},
}


def draw_lines(panel: Axes, lines: NDArray[np.bool_], colour: str) -> None:
    y, x = np.nonzero(lines[..., 0])
    panel.vlines(x + 0.5, y - 0.5, y + 0.5, colour, linewidth=1.5)
    y, x = np.nonzero(lines[..., 1])
    panel.hlines(y + 0.5, x - 0.5, x + 0.5, colour, linewidth=1.5)


def segmentation(figure: Figure) -> None:
    figure.set_size_inches(9, 5.6)
    panels = figure.subplots(2, 3, subplot_kw={"xticks": [], "yticks": []})
    for (frame, *flows), (side, square) in zip(panels, ((11, 5), (32, 12)), strict=True):
        scene = scenes.square(side, side, square, length=4)
        frame.imshow(scene.frames[2], "gray", vmin=0, vmax=255)
        draw_lines(frame, scene.lines(2), "gold")
        frame.set_title(f"{side}x{side}: the frame and true outline")
        for panel, name, config in zip(flows, ("no line units", "line units"), (NO_LINES, CHIP), strict=True):
            *_, field = schedule.track(scene.frames, config)
            shades = panel.imshow(field.flow[..., 0], "Blues", vmin=0, vmax=0.6)
            draw_lines(panel, field.lines, RED)
            panel.set_title(f"{name}: error {distance(field.flow, scene.flow(2)).mean():.3f} px")
    figure.colorbar(shades, ax=panels, shrink=0.6, label="u, pixels a frame")


def energies(figure: Figure) -> None:
    first, second = scenes.square().frames
    frames, sweeps = (first, second), 200
    whole = np.zeros((32, 32, 2), bool)
    least = energy(*frames, CHIP, steady_state(*frames, CHIP, whole), whole)
    frozen, live = figure.subplots(1, 2)
    for panel, config, floor in ((frozen, NO_LINES, least), (live, CHIP, 0)):
        config = config.replace({"levels.passes": sweeps})
        run = dynamics(*frames, config, duration=sweeps, samples=sweeps + 1)
        panel.plot(run.times[1:], run.energy[1:] - floor, label="ODE", **STYLES["ODE"])
        for name in ("float", "fixed"):
            passes = schedule.passes(frames, config, exact=name == "fixed")
            values = [energy(*frames, config, np.dstack(tuple(one.flow)) / UNIT, one.lines) for one in passes]
            panel.plot(run.times[1:], np.subtract(values, floor), label=name, **STYLES[name])
    frozen.set(
        title="No link cut", xlabel="sweeps", ylabel="H above its minimum", yscale="log", ylim=(1e-4, 1e4)
    )
    live.set(title="Line units live", xlabel="sweeps", ylabel="H", xscale="log")
    live.legend()


def path(figure: Figure) -> None:
    """The picture and the bounds are those of the `steady_state` bench, where the RTL equals the fixed model."""
    frames, sweeps = bench.moving_square(np.random.default_rng(0), 16), bench.PATH_SWEEPS
    pixels, distances = figure.subplots(1, 2)
    for lines, colour, name in ((False, BLUE, "no link cut"), (True, RED, "line units live")):
        config = CHIP.replace({"levels": {"lines": lines, "passes": sweeps}})
        ode = dynamics(*frames, config, duration=sweeps, samples=sweeps + 1)
        fixed = np.stack([np.dstack(tuple(one.flow)) / UNIT for one in schedule.passes(frames, config)])
        apart = np.linalg.norm(fixed - ode.flow[1:], axis=-1).mean(axis=(1, 2))
        distances.plot(ode.times[1:], apart, color=colour, label=name)
        distances.axhline(bench.PATH_BOUNDS[lines][0], color=colour, linestyle="--", label="its bound")
        if not lines:
            middle_row = np.s_[:, 8, 1:9:2, 0]
            solid = pixels.plot(ode.times, ode.flow[middle_row], color="black", linewidth=1)
            dots = pixels.plot(ode.times[1:], fixed[middle_row], ".", color=colour)
            pixels.legend([solid[0], dots[0]], ["ODE", "fixed"])
    pixels.set(title="Four pixels, with no link cut", xlabel="sweeps", ylabel="u, pixels a frame")
    distances.set(title="Mean distance from the ODE", xlabel="sweeps", ylabel="pixels", ylim=(0, 0.05))
    distances.legend(ncols=2)


def aperture(figure: Figure) -> None:
    side, normal, motion, reference = 16, np.array([0.8, 0.6]), np.array([0.5, 0]), (-0.25, 0.375)
    place = np.dstack(np.indices((side, side))[::-1].tolist()) - (side - 1) / 2
    first, second = (np.rint(128 + 10 * (place - t * motion) @ normal).astype(np.uint8) for t in (0, 1))
    along = np.outer([-2, 2], (-normal[1], normal[0])) + motion
    middle = np.s_[..., side // 2, side // 2, :]
    for panel, bias in zip(figure.subplots(1, 2), (0, 8), strict=True):
        config = NO_LINES.replace({"settings": {"smoothness": 16, "bias": bias, "reference": reference}})
        panel.plot(*along.T, color="grey", linewidth=4, alpha=0.4, label="flow that fits the frames")
        for start in ((0, 0), (-0.5, 0), (0.25, -0.5), (0.9, 0.25), (0.5, 1), (-0.75, 0.5)):
            run = dynamics(
                first, second, config, duration=20, samples=400, flow=np.full((side, side, 2), start)
            )
            trail = run.flow[middle]
            panel.plot(*trail.T, "o-", color=BLUE, markevery=[0], markerfacecolor="white", linewidth=1)
            panel.plot(*trail[-1], "o", color=BLUE)
        panel.plot(*motion, "ks", label="true motion")
        if bias:
            panel.plot(*reference, "*", color="orange", markersize=12, label="reference")
            panel.plot(
                *next(schedule.track([first, second], config)).flow[middle], "x", color=RED, label="fixed"
            )
            figure.legend(*panel.get_legend_handles_labels(), loc="outside right center")
        panel.set(title=f"sigma = {bias}", xlabel="u", ylabel="v", xlim=(-1, 1.1), ylim=(1.1, -0.7), aspect=1)


def hysteresis(figure: Figure) -> None:
    side, speeds = 16, np.linspace(0, 0.6, 31)
    speeds = np.concatenate([speeds, speeds[::-1]])
    halves = (
        scenes.Layer((0, speed), centre=(side - 0.5, side / 2), size=(side, 4 * side)) for speed in speeds
    )
    pairs = [scenes.Scene(side, side, (scenes.Layer(), half)).frames for half in halves]
    row, column = side // 2, side // 2 - 1

    def ode() -> Iterator[tuple[NDArray, NDArray]]:
        flow = state = None
        for first, second in pairs:
            run = dynamics(first, second, CHIP, duration=160, samples=2, flow=flow, state=state)
            flow, state = run.flow[-1], run.state[-1]
            yield flow, run.lines[-1]

    def fixed() -> Iterator[tuple[NDArray, NDArray]]:
        flow, state = np.zeros((2, side, side), np.int32), None
        for first, second in pairs:
            for _ in range(160):
                result = run_pass(first, second, flow, state, CHIP, final=False)
                flow, state = result.flow, result.state
            yield np.dstack(tuple(flow)) / UNIT, result.lines

    step, output = figure.subplots(1, 2)
    for name, results in (("ODE", list(ode())), ("fixed", list(fixed()))):
        sizes = [abs(flow[row, column + 1] - flow[row, column]).sum() for flow, _ in results]
        cuts = [int(lines[row, column, 0]) for _, lines in results]
        step.plot(speeds, sizes, label=name, **STYLES[name])
        output.plot(speeds, cuts, **STYLES[name])
        if name == "ODE":
            for k in np.flatnonzero(np.diff(cuts)):
                ends = [
                    (speeds[k : k + 2].mean(), cuts[k] + share * (cuts[k + 1] - cuts[k]))
                    for share in (0.55, 0.45)
                ]
                output.annotate(
                    "", *ends, arrowprops={"arrowstyle": "-|>", "color": "black", "mutation_scale": 20}
                )
    step.axhline(CHIP.settings.line_threshold, color="grey", linewidth=0.8, label="alpha / beta")
    step.set(title="The step across one link", xlabel="sliding speed, pixels a frame", ylabel="|dw|, pixels")
    output.set(
        title="Its line unit",
        xlabel="sliding speed, pixels a frame",
        yticks=[0, 1],
        yticklabels=["whole", "cut"],
    )
    step.legend()


def main() -> None:
    rcParams.update(
        {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    )
    FOLDER.mkdir(exist_ok=True)
    for draw in (segmentation, energies, path, aperture, hysteresis):
        figure, png = Figure(figsize=(9, 3.2), layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(png, format="png", dpi=100)
        file = FOLDER / f"{draw.__name__}.png"
        Image.open(png).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(file, optimize=True)
        print(file)


if __name__ == "__main__":
    main()
