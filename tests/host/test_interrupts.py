"""`seamflow run`, stopped from outside or by a full disk."""

import csv
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from itertools import islice

import cv2
import numpy as np
import pytest

import seamflow
from seamflow import api, scenes
from seamflow.io.images import encode_png
from seamflow.io.record import RECORD
from seamflow.overlap import overlapped

FRAMES = scenes.square(96, 64, side=28, velocity=(2.5, -1), length=4).frames
INTERRUPTS = int(os.environ.get("SEAMFLOW_INTERRUPTS", "3"))
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    for number in range(600):
        (folder / f"{number}.png").write_bytes(encode_png(FRAMES[abs(number % 6 - 3)]))
    return folder


def start(clip, out, *more, limit=None):
    def prepare():
        for number in SIGNALS:  # whatever started the tests may be ignoring them
            signal.signal(number, signal.SIG_DFL)
        if limit:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    command = [sys.executable, "-m", "seamflow", "run", clip, "-o", out, "--colour-limit", "3", *more]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=prepare)


def stop_at_a_random_moment(process, out, number, seed):
    while not (out / "flow/000002.flo").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    time.sleep(random.Random(seed).uniform(0, 0.3))
    process.send_signal(number)
    return process.communicate(timeout=60)[1]


def pairs_in_table(path):
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert all(None not in row.values() for row in rows)
    return [int(row["pair"]) for row in rows]


def frames_in_video(path):
    capture, count = cv2.VideoCapture(str(path)), 0
    while capture.grab():
        count += 1
    return count


def hidden_files(out):
    return [path.name for path in out.rglob(".*")]


@pytest.mark.parametrize("seed", range(INTERRUPTS))
def test_a_signal_loses_nothing(clip, tmp_path, seed):
    number = SIGNALS[seed % len(SIGNALS)]
    process = start(clip, tmp_path)
    said = stop_at_a_random_moment(process, tmp_path, number, seed)
    pairs = pairs_in_table(tmp_path / "summary.csv")
    assert said == f"seamflow: stopped early; {len(pairs)} pairs kept in {tmp_path}\n"
    assert process.returncode == 128 + number
    for kind in ("flow", "colour", "lines", "confidence", "segments", "objects"):
        assert sorted(int(path.stem) for path in (tmp_path / kind).iterdir()) == pairs
    assert set(pairs_in_table(tmp_path / "objects.csv")) <= set(pairs)
    assert frames_in_video(tmp_path / "overlay.mp4") == len(pairs)
    assert hidden_files(tmp_path) == [RECORD]


def test_a_killed_run_leaves_its_tables_and_video_and_can_be_replaced(clip, tmp_path):
    stop_at_a_random_moment(start(clip, tmp_path), tmp_path, signal.SIGKILL, 0)
    pairs = len(list(tmp_path.glob("flow/*.flo")))
    assert len(pairs_in_table(tmp_path / "summary.csv")) >= pairs - 1
    assert frames_in_video(tmp_path / "overlay.mp4") >= pairs - 2
    again = start(clip, tmp_path, "--overwrite", "--frames", ":2", "--no-clean", "--save", "flow")
    assert again.communicate()[1] == ""
    assert {path.name for path in tmp_path.rglob("*")} == {RECORD, "flow", "000000.flo"}


def test_a_full_disk_leaves_whole_rows_and_a_playable_video(clip, tmp_path):
    seamflow.estimate(*FRAMES[:2], clean=False)  # so that the limit does not meet the compiler's cache
    process = start(clip, tmp_path, "--no-clean", "--save", "summary,video", limit=100_000)
    assert "cannot write" in process.communicate()[1].splitlines()[-1]
    pairs = len(pairs_in_table(tmp_path / "summary.csv"))
    assert frames_in_video(tmp_path / "overlay.mp4") >= pairs - 2 > 0
    assert hidden_files(tmp_path) == [RECORD]


def test_ctrl_c_inside_a_kernel_reaches_a_program_as_itself():
    def engine(frames):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        next(api.results(FRAMES, engine, clean=False))


def test_overlapped_work_runs_together_and_comes_back_in_order():
    both_running = threading.Barrier(2, timeout=30)

    def double(number):
        both_running.wait()
        return 2 * number

    assert list(overlapped(double, range(6), threads=2)) == [0, 2, 4, 6, 8, 10]


def test_overlapped_work_keeps_few_items_in_hand():
    items = iter(range(100))
    assert list(islice(overlapped(abs, items, threads=2), 5)) == [0, 1, 2, 3, 4]
    assert next(items) <= 5 + 2


def test_the_pairs_before_a_bad_frame_still_arrive():
    results = seamflow.track([*FRAMES, FRAMES[0] * np.nan], clean=False)
    assert [result.index for result in islice(results, 3)] == [0, 1, 2]
    with pytest.raises(seamflow.InputError, match="frame 4"):
        next(results)


def test_a_live_source_is_not_read_ahead():
    camera = iter(FRAMES)
    next(seamflow.track(camera, clean=False))
    assert next(camera) is FRAMES[2]
