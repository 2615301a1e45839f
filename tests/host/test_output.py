import errno

import pytest

from seamflow import InputError, SeamflowError
from seamflow.io.output import output_folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def used(tmp_path):
    for name in ("0.flo", "1.flo", "notes.txt"):
        (tmp_path / name).write_text("old")
    return tmp_path


def test_earlier_results_are_refused(used):
    with pytest.raises(InputError, match="--overwrite"), output_folder(used, ["*.flo"], False):
        pass
    assert len(contents(used)) == 3


def test_overwrite_replaces_the_whole_set_and_nothing_else(used):
    with output_folder(used, ["*.flo"], True) as out:
        out.write("0.flo", "new")
    assert contents(used) == {"0.flo": "new", "notes.txt": "old"}


def test_overwrite_never_removes_an_input(used):
    with (
        pytest.raises(InputError, match="remove the input"),
        output_folder(used, ["*.flo"], True, [used / "1.flo"]),
    ):
        pass


def test_a_failed_write_loses_nothing_and_leaves_nothing(used):
    before = contents(used)
    with (
        pytest.raises(SeamflowError, match=r"0\.flo: No space left"),
        output_folder(used, ["*.flo"], True) as out,
        out.file("0.flo") as partial,
    ):
        partial.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(used) == before


def test_two_commands_cannot_share_a_folder(tmp_path):
    with (
        output_folder(tmp_path, ["*.flo"], False),
        pytest.raises(SeamflowError, match="another seamflow command"),
        output_folder(tmp_path, ["*.flo"], True),
    ):
        pass
