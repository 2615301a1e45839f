import tomllib
from pathlib import Path

import pytest
from pydantic import ValidationError

from seamflow_golden.errors import InputError
from seamflow_golden.spec.config import Config
from seamflow_golden.spec.controls import encode_level, encode_shared, level_controls, shared_controls
from seamflow_golden.spec.presets import PRESETS


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "config.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Config.load(path, **options)

    return load


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_survives_its_file(name, load):
    assert load(Config.preset(name).to_toml()) == Config.preset(name)


@pytest.mark.parametrize("name", PRESETS)
def test_every_setting_fits_its_register(name):
    config = Config.preset(name)
    table = shared_controls(config) | level_controls(config)
    codes = encode_shared(config) | encode_level(config, 0)
    assert codes.keys() == table.keys()
    for key, code in codes.items():
        assert code.bit_length() + table[key].signed <= table[key].bits, key


@pytest.mark.parametrize("name", ["small", "chip"])
def test_a_file_that_version_0_1_0_wrote_opens_whole(name):
    path = Path(__file__).with_name("released") / f"{name}.toml"
    stored, opened = tomllib.loads(path.read_text()), tomllib.loads(Config.load(path).to_toml())
    for section in ("hardware", "formats", "settings", "levels"):
        assert {key: opened[section][key] for key in stored[section]} == stored[section]
    assert Config.load(path).hardware == Config.preset(name).hardware


def test_quality_is_the_default_hardware():
    default, quality = Config.preset(), Config.preset("quality")
    assert (quality.hardware, quality.formats) == (default.hardware, default.formats)
    assert sum(quality.levels.passes) > sum(default.levels.passes)


def test_a_file_changes_only_its_own_keys(load):
    text = 'preset = "small"\n[formats]\nflow = {fraction = 4}\n'
    changed = Config.preset("small").replace({"formats.flow.fraction": 4})
    assert load(text) == changed != Config.preset("small")
    assert load(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()) == changed
    assert load(text, preset="quality").levels == Config.preset("quality").levels


def test_a_single_number_of_passes_is_for_every_level(load):
    assert load("[levels]\npasses = 4").levels.passes == (4,) * len(Config().levels.passes)
    assert load("[levels]\npasses = 4\n[hardware]\nlevels = 3").levels.passes == (4, 4, 4)
    assert load("[levels]\npasses = 4", preset="chip").levels.passes == (4,)


def test_a_list_of_one_pass_count_is_still_one_level(load):
    one_level = load("[levels]\npasses = [4]")
    assert one_level.levels.passes == load(one_level.to_toml()).levels.passes == (4,)


def test_a_format_may_be_written_as_the_reports_write_it(load):
    assert str(load('[formats]\nflow = "6.10"').formats.flow) == "6.10"
    with pytest.raises(InputError, match="in quotes"):
        load("[formats]\nflow = 6.10")


def test_a_configuration_is_immutable():
    with pytest.raises(ValidationError, match="frozen"):
        Config.preset().settings.leak = 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[settings]\nsmoothnes = 4", "'settings.smoothnes'; did you mean 'settings.smoothness'"),
        ("[settings]\nomega = 1", "did you mean 'settings.relaxation'"),
        ("sweeps = 4", "did you mean 'hardware.sweeps'"),
        ("[hardware]\nsweeps =\xa04", r"line 2.*'sweeps =\\xa04'"),
        ("[hardware]\nsweeps = 0", "hardware.sweeps = 0"),
        ("[settings]\nbias = nan", "finite"),
        ("version = 2", "version 2 is unknown"),
        ('preset = "big"', "no preset 'big'"),
        ("version = 1".encode("utf-16"), "UTF-8"),
        ("\n", "empty"),
    ],
)
def test_a_bad_file_says_what_is_wrong(content, message, load):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"formats.flow.fraction": 11}, "19 bits, but the most is 18"),
        ({"formats.flow.integer": 1}, "a pixel of motion"),
        ({"formats.line.fraction": 1}, "cannot hold line_threshold"),
        ({"formats.slope.fraction": 1}, "slopes are mostly under 1"),
        ({"settings.bias": 0.001}, "lost in formats.gain"),
        ({"settings.reference": (200, 0)}, "cannot hold settings.reference"),
        ({"settings.smoothness": 3}, "shifts instead of multiplying"),
        ({"settings.keep_state": True}, "needs the chip model"),
        ({"hardware.strip": 40}, "between its halos"),
        ({"levels.passes": [1] * 8}, "hardware.levels is 7"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(changes, reason):
    with pytest.raises(InputError, match=reason):
        Config.preset().replace(changes)


def test_levels_stop_before_a_side_falls_under_eight():
    assert Config.preset().level_sizes(100, 29) == [(100, 29), (50, 15), (25, 8)]
    assert Config.preset().level_sizes(100, 28) == [(100, 28), (50, 14)]


@pytest.mark.parametrize(("size", "reason"), [((7, 100), "too small"), ((3841, 100), "limit of 3840x2160")])
def test_frame_limits(size, reason):
    with pytest.raises(InputError, match=reason):
        Config.preset().check_size(*size)
