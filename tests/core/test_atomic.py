import pytest

import headwater as hw
from headwater.core.atomic import FolderKind, writing_file

KIND = FolderKind("model", "mark", frozenset({"mark"}))


def write(path, text, overwrite=False, failure=None):
    with KIND.writing(path, overwrite) as draft:
        (draft / "mark").write_text(text)
        if failure:
            raise failure


def test_a_folder_is_replaced_only_when_asked(tmp_path):
    write(tmp_path / "m", "old")
    with pytest.raises(hw.ModelError, match="--overwrite"):
        write(tmp_path / "m", "new")
    assert (tmp_path / "m" / "mark").read_text() == "old"
    write(tmp_path / "m", "new", overwrite=True)
    assert (tmp_path / "m" / "mark").read_text() == "new"
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_a_failed_write_leaves_the_old_folder_and_no_litter(tmp_path):
    write(tmp_path / "m", "old")
    with pytest.raises(hw.ModelError, match="No space left"):
        write(tmp_path / "m", "new", True, OSError(28, "No space left on device"))
    assert (tmp_path / "m" / "mark").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_a_users_files_are_never_deleted(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(hw.ModelError, match="is not a Headwater model"):
        write(tmp_path, "new", overwrite=True)
    (tmp_path / "mark").write_text("old")
    with pytest.raises(hw.ModelError, match=r"would delete 'thesis\.txt'"):
        write(tmp_path, "new", overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_a_failed_file_write_leaves_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(KeyboardInterrupt), writing_file(tmp_path / "f") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
