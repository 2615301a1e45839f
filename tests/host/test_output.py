import errno

import pytest

from seamflow import InputError, SeamflowError
from seamflow.io.output import output_folder
from seamflow.io.record import RECORD


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != RECORD}


@pytest.fixture
def used(tmp_path):
    with output_folder(tmp_path, ["*.flo"], False, command="run") as out:
        out.commit({"0.flo": b"old", "1.flo": b"old"})
    (tmp_path / "notes.txt").write_text("old")
    return tmp_path


def test_earlier_results_are_refused(used):
    with pytest.raises(InputError, match="--overwrite"), output_folder(used, ["*.flo"], False, command="run"):
        pass
    assert len(contents(used)) == 3


def test_overwrite_replaces_the_whole_set_and_nothing_else(used):
    with output_folder(used, ["*.flo"], True, command="run") as out:
        out.write("0.flo", "new")
    assert contents(used) == {"0.flo": "new", "notes.txt": "old"}


def test_overwrite_never_removes_an_input(used):
    with (
        pytest.raises(InputError, match="remove the input"),
        output_folder(used, ["*.flo"], True, [used / "1.flo"], command="run"),
    ):
        pass


def test_a_failed_write_loses_nothing_and_leaves_nothing(used):
    before = contents(used)
    with (
        pytest.raises(SeamflowError, match=r"0\.flo: No space left"),
        output_folder(used, ["*.flo"], True, command="run") as out,
        out.file("0.flo") as partial,
    ):
        partial.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(used) == before


def test_a_file_that_turns_up_during_the_work_is_not_replaced(tmp_path):
    with output_folder(tmp_path, ["*.flo"], True, command="run") as out:
        (tmp_path / "1.flo").write_text("mine")
        with pytest.raises(InputError, match="not on record"):
            out.commit({"0.flo": b"new", "1.flo": b"new"})
    assert contents(tmp_path) == {"1.flo": "mine"}


def test_the_next_command_removes_what_a_killed_one_left(used):
    (used / ".partial-123-2.flo").write_text("ne")
    with (used / RECORD).open("a") as record:
        record.write('\n{"command": "ru')
    with output_folder(used, ["*.flo"], True, command="run") as out:
        out.write("2.flo", "new")
    assert contents(used) == {"2.flo": "new", "notes.txt": "old"}


def test_two_commands_cannot_share_a_folder(tmp_path):
    with (
        output_folder(tmp_path, ["*.flo"], False, command="run"),
        pytest.raises(SeamflowError, match="another seamflow command"),
        output_folder(tmp_path, ["*.flo"], True, command="run"),
    ):
        pass
