import csv
import errno
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import typer

import seamflow
from seamflow import scenes
from seamflow.cli import app, main
from seamflow.datasets import endpoint_error
from seamflow.io.record import RECORD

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
    return sorted(contents(folder))


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def frames_in(video):
    """As another library counts them."""
    return cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT)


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
    assert frames_in(out / "overlay.mp4") == 3


def test_run_on_a_pair_writes_the_usual_files(cli, tmp_path):
    assert cli("run clip/0.png clip/1.png -o out") == 0
    pictures = [f"{folder}/000000.png" for folder in ("colour", "confidence", "lines", "objects", "segments")]
    assert files(tmp_path / "out") == sorted([*pictures, "flow/000000.flo", "objects.csv", "summary.csv"])


def test_fast_clean_writes_what_python_gives(cli):
    assert cli("run clip/0.png clip/1.png -o out --grid 2 --fast-clean --save flow") == 0
    result = seamflow.estimate("clip/0.png", "clip/1.png", grid=2, clean="fast")
    assert (seamflow.read_flow("out/flow/000000.flo") == result.flow).all()
    assert "not both" in cli("run clip -o other --fast-clean --no-clean")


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
        ("run clip -o out --grid 3", "settings.grid = 3"),
        ("config --set formats.gian=3", "did you mean 'formats.gain'"),
        ("config --set formats.flow", "KEY=VALUE"),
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


def test_the_summary_says_where_each_pair_came_from(cli, tmp_path):
    assert cli("run clip -o out --no-clean --save summary,video") == 0
    assert [rows(tmp_path / "out/summary.csv")[2][f"{end}_file"] for end in ("first", "second")] == [
        "clip/2.png",
        "clip/3.png",
    ]
    Path("out/overlay.mp4").rename("=video.mp4")
    assert cli("run =video.mp4 -o again --no-clean --save summary --frames ::2") == 0
    (row,) = rows(tmp_path / "again/summary.csv")
    assert list(row.values())[5:] == ["./=video.mp4", "./=video.mp4", "0", "2", "0.000000", "0.200000"]


def test_one_colour_scale_serves_the_whole_clip(cli, tmp_path):
    (tmp_path / "pan").mkdir()
    wide = scenes.pan(400, 96).frames[0]
    for number, left in enumerate([9, 8, 0]):
        cv2.imwrite(f"pan/{number}.png", wide[:, left : left + 256])
    assert cli("run pan -o out --no-clean --save colour") == 0
    slow, fast = (cv2.imread(f"out/colour/{number:06}.png") for number in (0, 1))
    np.testing.assert_array_equal(slow[96:], fast[96:])  # the legend
    slow_tint, fast_tint = (np.median(np.ptp(picture[:96], axis=2)) for picture in (slow, fast))
    assert fast_tint > 128
    assert slow_tint == pytest.approx(fast_tint / 8, rel=0.2)


def test_the_grid_and_single_keys_can_be_set(cli):
    assert (
        cli("run clip -o out --save raw --no-clean --grid 2 --set formats.flow=6.10 --set levels.passes=2")
        == 0
    )
    config = seamflow.Config().replace({"formats.flow": {"integer": 6, "fraction": 10}, "levels.passes": 2})
    expected = seamflow.estimate(*SCENE.frames[:2], config=config, grid=2, clean=False)
    np.testing.assert_array_equal(seamflow.read_flow("out/raw/000000.flo"), expected.flow)


def test_every_command_with_a_configuration_takes_set():
    for name, command in typer.main.get_command(app).commands.items():
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert ("--config" in flags) == ("--set" in flags), name


@pytest.mark.parametrize(
    ("spoil", "line", "message"),
    [
        ("echo mine > out/summary.csv", "run clip", "summary.csv has been changed"),
        ("mkdir out/npy; echo mine > out/npy/000001.npy", "run clip --save npy", "not on record"),
        ("cp out/flow/000000.flo a.flo", "clean clip/0.png clip/1.png a.flo", "a result of seamflow run"),
        ("mkdir links; cd links; ln -s ../out/confidence/* .", "run links", "remove the input"),
        ("ln -s out/confidence link", "run link", "remove the input"),
    ],
)
def test_overwrite_refuses_what_is_not_its_to_replace(cli, tmp_path, spoil, line, message):
    assert cli("run clip -o out --no-clean --save flow,confidence,summary") == 0
    subprocess.run(spoil, shell=True, check=True)
    before = contents(tmp_path / "out")
    assert message in cli(f"{line} -o out --overwrite")
    assert contents(tmp_path / "out") == before


def test_overwrite_leaves_the_users_files_and_other_commands_results(cli, tmp_path):
    assert cli("run clip -o out --no-clean --save flow") == 0
    shutil.copy("out/flow/000000.flo", "out/flow/000042.flo")
    Path("out/summary.csv").write_text("mine")
    before = contents(tmp_path / "out")
    assert cli("clean clip/0.png clip/1.png out/flow/000000.flo -o out --overwrite --save npy") == 0
    assert before.items() <= contents(tmp_path / "out").items()
    shutil.copytree("out", "copy", copy_function=shutil.copy)  # with new times
    assert cli("run clip -o copy --overwrite --no-clean --save kitti --frames :2") == 0
    assert files(tmp_path / "copy") == [
        "flow/000042.flo",
        "kitti/000000.png",
        "npy/000000.npy",
        "summary.csv",
    ]


def test_results_of_the_first_release_are_moved_aside_and_not_deleted(cli, tmp_path):
    old = {
        "flow/000000.flo": b"one",
        "flow/000001.flo": b"two",
        "summary.csv": b"pair,mean_speed,mean_confidence,cut_share,cycles\r\n0,1,1,0,\r\n1,1,1,0,\r\n",
    }
    (tmp_path / "out/flow").mkdir(parents=True)
    for name, content in {**old, "flow/000042.flo": b"mine"}.items():
        (tmp_path / "out" / name).write_bytes(content)
    assert cli("run clip -o out --overwrite --no-clean --save flow --frames :2") == 0
    assert contents(tmp_path / "out/replaced-1") == old
    assert files(tmp_path / "out/flow") == ["000000.flo", "000042.flo"]


def test_a_disk_that_fills_in_the_middle_of_a_pair_keeps_the_pairs_before(cli, tmp_path, monkeypatch):
    def write_bytes(path, content, real=Path.write_bytes):
        if path.name.endswith("000002.png"):
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert "000002.png: No space left" in cli("run clip -o out --no-clean --save flow,lines,video,summary")
    assert files(tmp_path / "out/flow") == ["000000.flo", "000001.flo"]
    assert frames_in(tmp_path / "out/overlay.mp4") == len(rows(tmp_path / "out/summary.csv")) == 2


def test_results_may_sit_beside_the_frames(cli, tmp_path):
    for _ in range(2):
        assert cli("run clip -o clip --no-clean --save summary --overwrite") == 0
    assert len(rows(tmp_path / "clip/summary.csv")) == 3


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
