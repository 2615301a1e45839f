import csv
import json
import shutil
import signal
import sys
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import seamflow
from seamflow import api, scenes
from seamflow.cli import main
from seamflow.datasets import endpoint_error
from seamflow.io.video import Video
from seamflow_sim import rtl

SCENE = scenes.square(96, 64, side=28, velocity=(2.5, -1), length=4)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line beside clip/0.png to clip/3.png, and gives its exit status or message."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (tmp_path / "clip").mkdir()
    for number, frame in enumerate(SCENE.frames):
        cv2.imwrite(f"clip/{number}.png", frame)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["seamflow", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    return run


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_run_writes_what_the_api_returns(cli, tmp_path):
    assert cli("run clip -o out --save all") == 0
    out = tmp_path / "out"
    for number, result in enumerate(seamflow.track(SCENE.frames)):
        for name, flow, error in [
            ("flow/{:06}.flo", result.flow, 0),
            ("npy/{:06}.npy", result.flow, 0),
            ("kitti/{:06}.png", result.flow, 1 / 128),
            ("raw/{:06}.flo", result.raw_flow, 0),
        ]:
            np.testing.assert_allclose(seamflow.read_flow(out / name.format(number)), flow, atol=error)
        labels = cv2.imread(f"out/segments/{number:06}.png", cv2.IMREAD_UNCHANGED)
        np.testing.assert_array_equal(labels, result.segments)
        assert int(rows(out / "objects.csv")[number]["area"]) == result.objects[0].area
    assert [row["pair"] for row in rows(out / "summary.csv")] == ["0", "1", "2"]
    assert Video(out / "overlay.mp4").count() == 3


def test_run_on_a_pair_writes_the_usual_files(cli, tmp_path):
    assert cli("run clip/0.png clip/1.png -o out") == 0
    pictures = [f"{folder}/000000.png" for folder in ("colour", "confidence", "lines", "objects", "segments")]
    assert files(tmp_path / "out") == sorted([*pictures, "flow/000000.flo", "objects.csv", "summary.csv"])


def test_earlier_results_are_neither_lost_nor_mixed_with_new_ones(cli, tmp_path):
    assert cli("run clip -o out --no-clean --save flow,npy") == 0
    before = files(tmp_path / "out")
    assert "--overwrite" in cli("run clip -o out --save lines")
    assert "no engine" in cli("run clip -o out --overwrite --engine gpu")
    assert files(tmp_path / "out") == before
    assert cli("run clip -o out --overwrite --no-clean --save flow --frames 1:3 --size 48x32") == 0
    assert files(tmp_path / "out") == ["flow/000000.flo"]
    assert seamflow.read_flow("out/flow/000000.flo").shape == (32, 48, 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run clip/0.png -o out", "two frames or more"),
        ("run clip/0.png gone.png -o out", "gone.png: no such file"),
        ("run clip clip -o out", "clip is a folder"),
        ("run clip -o clip/0.png", "needs a folder"),
        ("run clip -o clip/0.png/out", "Not a directory"),
        ("run clip -o out --frames 9:", "none in the range"),
        ("run clip -o out --frames 2-3", "START:STOP"),
        ("run clip -o out --size 640", "WIDTHxHEIGHT"),
        ("run clip -o out --scale 100", "past the limit"),
        ("run clip -o out --save flows", "cannot save 'flows'"),
        ("run clip -o out --waves", "only the rtl engine"),
        ("run clip -o out --config gone.toml", "gone.toml"),
        ("clean clip/0.png clip/1.png clip/2.png -o out", "a picture, not flow"),
        ("config --preset fast", "no preset 'fast'"),
    ],
)
def test_bad_input_gets_one_line_and_no_files(cli, tmp_path, line, message):
    said = cli(line)
    assert message in said
    assert "\n" not in said
    assert not (tmp_path / "out").exists()


def test_results_that_will_not_fit_are_refused_up_front(cli, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000))
    assert "need about 147.5 kB" in cli("run clip -o out --save flow")
    assert cli("run clip -o out --no-clean --save colour") == 0


def test_ctrl_c_keeps_the_finished_pairs_in_whole_files(cli, tmp_path, monkeypatch):
    def interrupted(*arguments, results=api.results):
        for result in results(*arguments):
            if result.index == 2:
                raise KeyboardInterrupt
            yield result

    monkeypatch.setattr(api, "results", interrupted)
    assert cli("run clip -o out --no-clean --save flow,video,summary") == 130
    assert files(tmp_path / "out") == ["flow/000000.flo", "flow/000001.flo", "overlay.mp4", "summary.csv"]
    assert Video(tmp_path / "out/overlay.mp4").count() == len(rows(tmp_path / "out/summary.csv")) == 2


def test_results_may_sit_beside_the_frames(cli, tmp_path):
    for _ in range(2):
        assert cli("run clip -o clip --no-clean --save summary --overwrite") == 0
    assert len(rows(tmp_path / "clip/summary.csv")) == 3


def test_the_rtl_engine_gives_the_models_flow_with_cycles_and_waves(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(rtl, "track", partial(rtl.track, fast=False))  # a quicker build
    (tmp_path / "a.toml").write_text("preset = 'chip'\nlevels.passes = 2")
    common = "run clip --config a.toml --size 12x8 --no-clean --save flow,summary"
    assert cli(f"{common} -o fixed") == cli(f"{common} -o rtl --engine rtl --waves") == 0
    fixed, simulated = (seamflow.read_flow(f"{engine}/flow/000002.flo") for engine in ("fixed", "rtl"))
    assert fixed.any()
    np.testing.assert_array_equal(simulated, fixed)
    assert all(int(row["cycles"]) > 2 * 12 * 8 for row in rows(tmp_path / "rtl/summary.csv"))
    assert b"$enddefinitions" in (tmp_path / "rtl/waves.vcd").read_bytes()


def test_clean_improves_another_methods_flow(cli):
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(*SCENE.frames[:2], None)
    seamflow.write_flow("dis.png", flow)
    assert cli("clean clip/0.png clip/1.png dis.png -o out") == 0
    cleaned = seamflow.read_flow("out/flow/000000.flo")
    assert endpoint_error(cleaned, SCENE.flow()) < 0.85 * endpoint_error(flow, SCENE.flow())


def test_config_prints_a_file_that_reads_back(cli, tmp_path, capsys):
    assert cli("config --preset chip") == 0
    (tmp_path / "a.toml").write_text(capsys.readouterr().out)
    assert seamflow.Config.load("a.toml") == seamflow.Config.preset("chip")


def test_the_demo_finds_its_objects(cli, tmp_path):
    assert cli("demo -o out --engine fixed") == 0
    figures = json.loads((tmp_path / "out/figures.json").read_text())
    assert figures["objects_found"] == figures["objects_in_the_scene"]
    assert figures["error_after_cleaning_px"] < figures["error_of_the_array_px"] < 0.5
    assert cv2.imread("out/overview.png").shape[1] > 3 * 480
