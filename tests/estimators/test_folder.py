import json
import shutil

import pandas as pd
import pytest
from samples import quick

import headwater as hw

WORDS = ["NO", "on", "off", "010", "08"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model"
    frame = pd.DataFrame({"w": WORDS * 4, "y": [0, 1] * 10})
    quick(frame, features={"w": {"type": "categorical", "vocabulary": WORDS}}).save(path)
    return path


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def test_a_vocabulary_is_loaded_as_written(folder):
    assert hw.load(folder).features["w"].vocabulary == WORDS


@pytest.mark.parametrize(
    "name", ["headwater.json", "config.yaml", "statistics.json", "weights.npz", "history.json"]
)
def test_a_truncated_or_missing_file_is_an_error(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(hw.ModelError, match=name):
        hw.load(folder)
    (folder / name).unlink()
    with pytest.raises(hw.ModelError, match=name):
        hw.load(folder)


def test_a_newer_format_is_refused(folder):
    (folder / "headwater.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(hw.ModelError, match="format version 99"):
        hw.load(folder)


def test_a_model_is_not_replaced_by_default(folder):
    model = hw.load(folder)
    with pytest.raises(hw.ModelError, match="overwrite"):
        model.save(folder)
    model.save(folder, overwrite=True)
    assert hw.load(folder).config == model.config


def test_an_untrained_model_neither_predicts_nor_saves(tmp_path):
    model = hw.Linear(head={"label": "y"})
    for use in (model.predict, model.save, model.export):
        with pytest.raises(hw.ModelError, match="not trained"):
            use(pd.DataFrame() if use == model.predict else tmp_path / "m")
    assert not list(tmp_path.iterdir())
