import sys

import numpy as np
import pytest
from samples import quick, shop, weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import headwater as hw


def trained(**training):
    training = {"validation_fraction": 0.2, "refit": True, "averaging": 0.2, **training}
    return quick(shop(100)[["price", "colour", "bought"]], "bought", "dnn", training=training)


def logged(folder, name):
    events = EventAccumulator(str(folder), {"tensors": 0}).Reload().Tensors(name)
    return {event.step: make_ndarray(event.tensor_proto).item() for event in events}


def test_tensorboard_reads_the_history_and_logging_changes_no_weight(tmp_path):
    (tmp_path / "run-7").mkdir()
    model, run = trained(tensorboard=tmp_path), tmp_path / "run-8"
    assert logged(run / "train", "loss") == pytest.approx(model.history.loss.to_dict())
    assert logged(run / "validation", "auc") == pytest.approx(model.history.val_auc.to_dict())
    assert list(logged(run / "refit", "loss")) == [*range(1, model.history.val_loss.idxmin() + 1)]
    assert b"label: bought" in logged(run / "train", "config")[0]
    np.testing.assert_array_equal(weights(model), weights(trained()))


def test_the_folder_is_relative_to_the_config(tmp_path):
    (tmp_path / "a.yaml").write_text("head: {label: y}\ntraining: {tensorboard: logs}")
    assert hw.from_config(tmp_path / "a.yaml").training.tensorboard == str(tmp_path / "logs")


def test_a_file_in_the_way_and_a_missing_extra_are_named(tmp_path, monkeypatch):
    (tmp_path / "logs").touch()
    with pytest.raises(hw.ConfigError, match=r"training\.tensorboard: cannot write to"):
        trained(tensorboard=tmp_path / "logs")
    monkeypatch.setitem(sys.modules, "tensorboard.summary.v2", None)
    with pytest.raises(hw.HeadwaterError, match=r"headwater\[tensorboard\]"):
        trained(tensorboard=tmp_path)
