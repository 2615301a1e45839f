import json
import os
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import seamflow
from seamflow import InputError, SeamflowError, scenes, write_flow
from seamflow.cli import app
from seamflow.datasets import endpoint_error
from seamflow.io.images import encode_png
from seamflow.study import gallery, scores
from seamflow_golden import schedule
from seamflow_sim import rtl

SCENE = scenes.square(64, 48, side=20, velocity=(2.5, -1), length=4)
PAIR = "clip/0.png clip/1.png"


@pytest.fixture(autouse=True)
def clip(tmp_path, monkeypatch):
    """clip/0.png to clip/3.png, and truth/0.flo to truth/2.flo."""
    monkeypatch.chdir(tmp_path)
    Path("clip").mkdir()
    Path("truth").mkdir()
    for number, frame in enumerate(SCENE.frames):
        Path(f"clip/{number}.png").write_bytes(encode_png(frame))
    for number in range(3):
        write_flow(f"truth/{number}.flo", SCENE.flow(number))


def compare(line):
    app(["compare", *line.split(), "-o", "out", "--overwrite"], standalone_mode=False)
    return json.loads(Path("out/report.json").read_text())


def test_errors_by_hand():
    truth = np.float32([[(0, 0), (100, 0), (0, 0), (np.nan, np.nan)]])
    flow = np.float32([[(1, 0), (104, 0), (0, 4), (9, 9)]])
    angles = 45, np.degrees(np.arctan(104) - np.arctan(100)), np.degrees(np.arctan(4))
    assert scores.errors(flow, truth) == pytest.approx(
        {"endpoint_error": 3, "angular_error": np.mean(angles), "outlier_share": 1 / 3}
    )


@pytest.mark.parametrize(
    ("columns", "expected"), [([9], 1), ([11], 1), ([12], 0), ([9, 15], 2 / 3), ([9, 1], 1), ([], 0)]
)
def test_lines_match_boundaries_within_two_pixels_where_the_truth_is_known(columns, expected):
    truth, lines = np.zeros((8, 20, 2), np.float32), np.zeros((8, 20, 2), bool)
    truth[:, :3], truth[:, 10:, 0], truth[:, 18:, 1] = np.nan, 1.1, 0.9
    lines[:, columns, 0] = True
    assert scores.f_measure(scores.boundary_matches(lines, truth)) == pytest.approx(expected)


def test_a_pair_is_scored_as_the_api_computes_it(capsys):
    truth = SCENE.flow()
    truth[:, :20] = np.nan
    write_flow("part.flo", truth)
    methods = compare(f"{PAIR} --truth part.flo")["methods"]
    fixed, floating = (seamflow.estimate(*SCENE.frames[:2], engine=name) for name in ("fixed", "float"))
    apart = np.linalg.norm(fixed.raw_flow - floating.raw_flow, axis=-1)
    for key, value in {"mean": apart.mean(), "p99": np.percentile(apart, 99), "max": apart.max()}.items():
        assert methods["fixed"][f"{key}_distance"] == pytest.approx(value, rel=1e-4)
    for name, flow in {
        "fixed": fixed.raw_flow,
        "float": floating.raw_flow,
        "fixed, cleaned": fixed.flow,
    }.items():
        assert methods[name]["endpoint_error"] == pytest.approx(endpoint_error(flow, truth))
    shared = (fixed.lines & floating.lines).sum()
    assert methods["fixed"]["line_f_measure"] == pytest.approx(
        2 * shared / (fixed.lines.sum() + floating.lines.sum())
    )
    assert {"DIS medium", "Farneback"} < methods.keys()
    assert f"{apart.mean():.4f}" in capsys.readouterr().out


@pytest.mark.parametrize("grid", [1, 2])
def test_confidence_is_scored_over_all_pairs_raw_and_cleaned(grid):
    truths = np.array([SCENE.flow(t) for t in range(3)])
    truths[0, :10], truths[1, :, :9] = np.nan, 9
    for number, truth in enumerate(truths):
        write_flow(f"truth/{number}.flo", truth)
    methods = compare(f"clip --truth truth --grid {grid}")["methods"]
    for method, clean in (("fixed", False), ("fixed, cleaned", True)):
        results = list(seamflow.track(SCENE.frames, grid=grid, clean=clean))
        errors = np.linalg.norm([result.flow for result in results] - truths, axis=-1)
        sure = np.array([result.confidence for result in results]) > 0.5
        assert methods[method]["outliers_among_sure"] == pytest.approx(
            np.mean(errors[sure & (errors >= 0)] > 3)
        )
        assert methods[method]["sure_among_right"] == pytest.approx(np.mean(sure[errors <= 0.5]))


def test_the_distance_is_given_after_each_level():
    report = compare(f"{PAIR} --no-clean")
    assert [row["level"] for row in report["levels"]] == [2, 1, 0]
    assert report["levels"][2]["mean_distance"] == pytest.approx(report["methods"]["fixed"]["mean_distance"])
    fixed, floating = (
        seamflow.estimate(*SCENE.frames[:2], grid=4, engine=name, clean=False).grid_flow
        for name in ("fixed", "float")
    )
    apart = np.linalg.norm(fixed - floating, axis=-1).mean()
    assert report["levels"][0]["mean_distance"] == pytest.approx(apart, rel=1e-4)


def test_a_clip_keeps_the_chips_state_and_takes_a_folder_of_truths():
    report = compare("clip --truth truth --preset chip --no-clean")
    results = seamflow.track(SCENE.frames, preset="chip", clean=False)
    expected = [endpoint_error(result.flow, SCENE.flow(t)) for t, result in enumerate(results)]
    assert [pair["methods"]["fixed"]["endpoint_error"] for pair in report["pairs"]] == pytest.approx(expected)
    assert report["methods"]["fixed"]["endpoint_error"] == pytest.approx(np.mean(expected))
    assert report["pairs"][2]["name"] == "2.png to 3.png"


def test_a_data_set_is_resized_with_its_truth_and_only_the_worst_pairs_get_pictures(monkeypatch):
    monkeypatch.setattr(gallery, "MOST_PAIRS", 2)
    for number in range(3):
        for kind in ("data", "gt-flow"):
            Path(f"set/other-{kind}/s{number}").mkdir(parents=True)
        for offset in (0, 1):
            os.link(f"clip/{number + offset}.png", f"set/other-data/s{number}/frame1{offset}.png")
        os.link(f"truth/{number}.flo", f"set/other-gt-flow/s{number}/flow10.flo")
    report = compare("set --scale 2 --no-clean")
    assert [(pair["name"], pair["width"]) for pair in report["pairs"]] == [
        (f"Middlebury s{n}", 128) for n in range(3)
    ]
    assert report["methods"]["fixed"]["endpoint_error"] < 0.4
    order = np.argsort([-pair["methods"]["fixed"]["mean_distance"] for pair in report["pairs"]])
    assert re.findall(r'id="pair-(\d)"', Path("out/report.html").read_text()) == [str(n) for n in order[:2]]
    assert len(compare("set --pairs 2 --no-clean")["pairs"]) == 2


def test_saturations_are_counted():
    Path("short.toml").write_text("[formats]\nflow.integer = 2\noffset.integer = 4")
    roomy, short = (
        compare(f"{PAIR} --no-clean {more}")["signals"]["flow"] for more in ("", "--config short.toml")
    )
    assert (roomy["saturations"], roomy["bits_used"]) == (0, 11)
    assert short["saturations"] > 100 and short["bits_used"] == short["bits"] == 10
    assert short["peak"] > 2.5 and short["integer_bits_needed"] == roomy["integer_bits_needed"] == 3


@pytest.mark.parametrize("bound", ["distance", "error"])
def test_past_a_bound_it_fails_and_still_reports(bound):
    line = f"{PAIR} --truth truth/0.flo --no-clean --max-{bound}"
    assert compare(f"{line} 1")["failures"] == []
    with pytest.raises(SeamflowError, match=r"past the bound of 0\.0001"):
        compare(f"{line} 0.0001")
    assert "Failed: " in Path("out/report.html").read_text()


def test_an_rtl_that_differs_by_one_link_fails(monkeypatch):
    def faulty(frames, config, waves):
        for field in schedule.track(frames, config):
            field.lines[3, 3, 0] ^= True
            yield replace(field, cycles=1)

    monkeypatch.setattr(rtl, "track", faulty)
    with pytest.raises(SeamflowError, match="RTL differs from the fixed model at 3 pixels"):
        compare("clip --rtl --no-clean")


def test_the_page_is_self_contained_and_names_stay_text():
    odd = os.fsdecode(b"caf\xe9.png")
    Path("clip/0.png").rename("<b>x&.png")
    Path("clip/1.png").rename(odd)
    compare(f"<b>x&.png {odd} --size 12x9")
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(Path("out/report.html").read_text(encoding="utf-8"))
    assert any("<b>x&.png to caf\ufffd.png" in text for text in texts)
    links = [value for _, attributes in tags for name, value in attributes if name in ("src", "href")]
    assert links and all(link.startswith(("data:", "#")) for link in links)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clip --truth truth/0.flo", "for each pair: 3, not 1"),
        (f"{PAIR} --truth small.flo", "small.flo is 8x4, but the frames are 64x48"),
        (f"{PAIR} --truth unknown.flo", "no known vector"),
        (f"{PAIR} --max-loss 0.1", "need the true flow"),
        (f"{PAIR} --max-distance nan", "a number of pixels"),
        ("clip/0.png", "two frames or more"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(line, message):
    write_flow("small.flo", np.zeros((4, 8, 2)))
    write_flow("unknown.flo", np.full((48, 64, 2), np.nan))
    with pytest.raises(InputError, match=message):
        compare(line)
    assert not Path("out").exists()
