import csv
import json
from pathlib import Path

import numpy as np
import pytest

import seamflow
from seamflow import Config, InputError, SeamflowError, scenes
from seamflow.cli import app
from seamflow.io.images import encode_png
from seamflow.study import points
from seamflow.study import sweep as sweep_module
from seamflow.study.axes import parse_axes
from seamflow_hdl.engine.cost import cost

FRAMES = scenes.square(24, 24, side=10).frames
CHIP = Config.preset("chip")
SMALL_SWEEP = "--vary formats.flow.fraction=8,9 --vary settings.leak=0 --grid --max-distance 1"


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in zip("ab", FRAMES, strict=True):
        Path(f"{name}.png").write_bytes(encode_png(frame))


@pytest.fixture
def uncounted(monkeypatch):
    """Every design costs the same, so that only its word lengths set its price, and none is built."""
    monkeypatch.setattr(sweep_module, "resources", lambda *_: {"multipliers": 1, "memory_bits": 1})


def status(line, folder="out", workers="--jobs 1"):
    return app(f"sweep a.png b.png --preset chip -o {folder} {workers} {line}".split(), standalone_mode=False)


def sweep(line, folder="out", workers="--jobs 1"):
    assert not status(line, folder, workers)
    return list(csv.DictReader(Path(folder, "sweep.csv").read_text().splitlines()))


def distance(config):
    fixed = seamflow.estimate(*FRAMES, config=config, clean=False)
    floating = seamflow.estimate(*FRAMES, config=CHIP, engine="float", clean=False)
    return np.linalg.norm(fixed.flow - floating.flow, axis=-1).mean()


def test_the_cheapest_meets_the_bound_and_has_no_bit_to_spare():
    keys = "formats.flow.integer", "formats.offset.fraction", "formats.slope.fraction"
    rows = sweep(f"--max-distance 0.02 --vary {keys[0]} --vary {keys[1]}=6..12 --vary {keys[2]}=3..8")
    cheapest = Config.load("out/cheapest.toml")
    assert distance(cheapest) <= 0.02 and cost(cheapest).memory_bits < cost(CHIP).memory_bits
    assert cheapest.formats.flow.integer == 2
    for key in keys[1:]:
        assert distance(cheapest.replace({key: cheapest.flat()[key] - 1})) > 0.02
    last = CHIP.replace({key: int(rows[-1][key]) for key in keys})
    assert float(rows[-1]["mean_distance"]) == pytest.approx(distance(last))
    assert int(rows[-1]["memory_bits"]) == cost(last).memory_bits
    assert Path("out/sweep.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("signal", "change"), [("slope", "slope.fraction = 2"), ("offset", "offset.fraction = 5")]
)
def test_a_starved_signal_is_named(signal, change, capsys):
    Path("start.toml").write_text(f"[formats]\n{change}")
    sweep("--config start.toml --vary settings.leak=0")
    assert json.loads(Path("out/sweep.json").read_text())["costliest_signal"] == signal
    assert f"formats.{signal} costs the most accuracy" in capsys.readouterr().out


def test_the_budget_parts_overflow_from_rounding(uncounted, capsys):
    for name, frame in zip("ab", scenes.pan(64, 64, (3, 0)).frames, strict=True):
        Path(f"{name}.png").write_bytes(encode_png(frame))
    sweep("--preset default --set formats.flow=2.8 --vary settings.leak=0")
    assert "Flow saturates on these pairs" in capsys.readouterr().out
    found = json.loads(Path("out/sweep.json").read_text())
    assert found["costliest_signal"] == "flow"
    assert found["overflow_budget"]["flow"] > 2 * found["rounding_budget"]["flow"]
    assert found["overflow_budget"]["gain"] is None
    assert 0 < found["everything_widened"] < found["error_budget"]["flow"] / 2


def test_a_clip_that_starts_slowly_keeps_the_bits_for_its_fastest_pair(uncounted):
    Path("clip").mkdir()
    wide = scenes.pan(120, 96).frames[0]
    frames = [wide[:, left : left + 96] for left in np.cumsum([0, *[1] * 6, 6, *[1] * 3])]
    for number, frame in enumerate(frames):
        Path(f"clip/{number}.png").write_bytes(encode_png(frame))
    line = (
        "sweep clip -o out --preset small --jobs 1 --pairs 3 --vary formats.flow.integer=3,5 --max-distance 9"
    )
    assert not app(line.split(), standalone_mode=False)
    result = seamflow.estimate(*frames[6:8], config="out/cheapest.toml", clean=False)
    assert np.median(result.flow[..., 0]) == pytest.approx(-6, abs=0.2)


def test_the_search_trades_a_bit_for_a_point_of_equal_price_that_does_not_saturate(monkeypatch, uncounted):
    def measure(_, config):
        """The integer bit that ends the overflow just pays for the loss of a fraction bit."""
        slope = config.formats.slope
        errors = {"1.6": 0.5, "1.7": 0.095, "1.8": 0.09, "2.6": 0.099, "2.7": 0.089, "2.8": 0.001}
        saturations = {"flow": 0, "slope": 100 * (slope.integer == 1)}
        return {"scores": {"mean_distance": errors.get(str(slope), 0)}, "saturations": saturations}

    monkeypatch.setattr(sweep_module, "measure", measure)
    axes = "--vary formats.slope.integer=1,2 --vary formats.slope.fraction=6..8"
    sweep(f"--set formats.slope=1.7 {axes} --max-distance 0.1")
    assert str(Config.load("out/cheapest.toml").formats.slope) == "2.6"


def test_grid_with_a_number_is_the_results_grid_and_without_one_every_combination(uncounted):
    rows = sweep(
        "--preset small --grid --grid 2 --vary formats.flow=6.6,7.5 --vary formats.gain=6,8 --max-distance 9"
    )
    assert [(row["stage"], row["formats.flow"]) for row in rows[1::2]] == [("grid", "6.6"), ("grid", "7.5")]
    assert Config.load("out/cheapest.toml").settings.grid == 2


def test_an_interrupted_sweep_resumes(monkeypatch):
    measured = []

    def measure(yardstick, config):
        if len(measured) == stop:
            raise KeyboardInterrupt
        measured.append(config)
        return points.measure(yardstick, config)

    monkeypatch.setattr(sweep_module, "measure", measure)
    stop = None
    whole = sweep(SMALL_SWEEP, "whole")
    needed, measured, stop = len(measured), [], 3
    assert status(SMALL_SWEEP) == 130 and not Path("out/sweep.csv").exists()
    with next(Path("out").glob("journal-*")).open("a") as journal:
        journal.write('\n{"cut sh')
    stop = None
    assert sweep(SMALL_SWEEP) == whole and len(measured) == needed

    Path("b.png").write_bytes(encode_png(FRAMES[1] // 2))
    assert sweep(f"{SMALL_SWEEP} --overwrite") != whole


def test_processes_and_a_dask_cluster_give_the_same_table():
    alone = sweep(SMALL_SWEEP)
    assert len(alone) == 3 and sweep(SMALL_SWEEP, "processes", "--jobs 2") == alone
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        assert sweep(SMALL_SWEEP, "dask", f"--scheduler {cluster.scheduler_address}") == alone
        assert cluster.scheduler.n_tasks > len(alone)


def test_a_bound_out_of_reach_fails_with_the_table_but_no_configuration(caplog):
    with pytest.raises(SeamflowError, match="none of the 2 points"):
        sweep("--vary formats.flow.fraction=9,16 --max-distance 1e-6")
    assert "formats.flow has 19 bits, but the most is 18" in caplog.text
    assert Path("out/sweep.csv").exists() and not Path("out/cheapest.toml").exists()


def test_axes_are_parsed():
    texts = [
        "formats.gain=6..8",
        "formats.rounding=truncate",
        "levels.passes=[1,2],3",
        "settings.bias=0,1e-2",
    ]
    axes = parse_axes([*texts, "hardware.median = true, false", "formats.line"], Config())
    assert list(axes.values())[:5] == [[6, 7, 8], ["truncate"], [(1, 2), 3], [0, 0.01], [True, False]]
    assert list(axes)[5:] == ["formats.line.integer", "formats.line.fraction"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--vary formats.gian=3", "did you mean 'formats.gain'"),
        ("--vary formats.flow=3", "choose from formats.flow.integer, formats.flow.fraction"),
        ("--vary hardware.sweeps", "needs values"),
        ("--vary formats.gain=3:5", "write the values as"),
        ("--vary formats.flow.integer=1", "needs 2 integer bits"),
        ("--grid", "at most 4,096 points"),
        ("--vary formats.gain=0..99999999999", "at most 4,096 points"),
        ("--max-error 1", "need the true flow"),
    ],
)
def test_bad_requests_are_refused_before_any_work(line, message):
    with pytest.raises(InputError, match=message):
        sweep(line)
    assert not Path("out").exists()
