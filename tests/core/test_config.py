import jsonschema
import pytest

import headwater as hw
from headwater.core.document import dump
from headwater.estimators.schema import config_schema

HEAD = "head: {label: y}\n"


@pytest.fixture
def parse(tmp_path):
    def parse(text, *overrides):
        (tmp_path / "c.yaml").write_text(text)
        return hw.from_config(tmp_path / "c.yaml", overrides)

    return parse


def test_exponents_are_numbers_in_the_file_and_in_overrides(parse):
    assert (
        parse(
            HEAD + "training: {optimizer: {learning_rate: 1e-3}}"
        ).training.optimizer.learning_rate
        == 0.001
    )
    assert (
        parse(HEAD, "training.optimizer.learning_rate=1e-3").training.optimizer.learning_rate
        == 0.001
    )


def test_words_stay_as_written(parse):
    words = ["NO", "on", "off", "010", "08", "null", "1e3", "2026-01-01"]
    model = parse(
        HEAD + f"features: {{no: {{type: categorical, vocabulary: [{', '.join(words)}]}}}}"
    )
    assert model.features["no"].vocabulary == words
    assert parse(dump(model.to_config())).to_config() == model.to_config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training: {}\ntraining: {}", r"line 3: training: this key appears twice.*line 2"),
        (
            "training:\n  optimizer:\n    learning_rte: 1",
            r"c.yaml, line 4: training.optimizer.learning_rte: .*did you mean 'learning_rate'",
        ),
        ("trainig: {}", r"line 2: trainig: unknown key; did you mean 'training'"),
        ("estimator: dnm", r"line 2: estimator.type: unknown type 'dnm'; did you mean 'dnn'"),
        (
            "estimator:\n  hidden_units:\n  - 4\n  - 0",
            r"line 5: estimator.hidden_units\[1\]: .*'0'",
        ),
        ("estimator: {type: linear, dropout: 0.1}", r"estimator.dropout: unknown key"),
        ("estimator: {training: {}}", r"estimator.training: this key belongs at the top"),
        ("training: {epochs: 2.5}", r"epochs: expected 'auto' or a whole number, found '2.5'"),
        ("training: {epochs: true}", r"epochs: expected 'auto' or a whole number"),
        ("training: {max_seconds: nan}", r"max_seconds: expected a finite number"),
        ("training: {early_stopping: {patients: 1}}", r"did you mean 'patience'"),
        ("training: {split: {time: a, group: b}}", r"split.group: give `time` or `group`"),
        ("features: {a: hashed}", r"features.a.buckets: this key is required"),
        ("features: {a: {dimension: 3}}", r"features.a.type: this key is required"),
        ("features: [a, b]", r"features: expected a mapping"),
        ("features: {a: {type: bucketized, boundaries: [2, 1]}}", r"increasing.*2 before 1"),
        (
            "estimator: {type: linear, l1: 1}\ntraining: {optimizer: adam}",
            r"estimator.l1: only `ftrl`",
        ),
        ("ignore: !!python/object/apply:os.getcwd []", r"tags are not supported"),
        ("training:\n\tepochs: 1", r"line 3: not valid YAML.*tabs"),
        ("ignore: &a [*a]", r"at most"),
    ],
)
def test_a_mistake_names_its_line_and_key(parse, text, message):
    with pytest.raises(hw.ConfigError, match=message):
        parse(HEAD + text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: {}", r"c.yaml: head: this key is required"),
        ("head: {label: y, los: hinge}", r"head.los: unknown key; did you mean 'loss'"),
        ("head: {label: y, loss: hing}", r"head.loss: found 'hing'.*'hinge'.*'poisson'"),
        ("head: {label: y, label_smoothing: 2}", r"head.label_smoothing: expected a number less"),
        ("", r"expected keys such as"),
    ],
)
def test_mistakes_in_the_head(parse, text, message):
    with pytest.raises(hw.ConfigError, match=message):
        parse(text)


def test_overrides(parse):
    text = HEAD + "estimator: wide_deep\nfeatures: {a.b: categorical}\nignore: [p, q]"
    model = parse(
        text,
        "estimator.hidden_units=[3, 2]",
        "features.a.b.dimension=5",
        "head.positive=>50K",
        "ignore.1=r",
    )
    assert (model.type, model.hidden_units, model.ignore) == ("wide_deep", [3, 2], ["p", "r"])
    assert (model.features["a.b"].dimension, model.head.positive) == (5, ">50K")
    with pytest.raises(hw.ConfigError, match=r"--set: training.epoch: .*'epochs'"):
        parse(HEAD, "training.epoch=3")


def test_paths_are_relative_to_where_they_were_written(parse, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    data = parse(HEAD + "data: {train: a.csv, test: b.csv}", "data.test=c.csv").data
    assert (data.train, data.test) == (str(tmp_path / "a.csv"), str(tmp_path / "work" / "c.csv"))


def test_python_and_yaml_are_the_same_objects(parse):
    written = parse(
        "estimator: {type: dnn, hidden_units: [4]}\nhead: {type: binary, label: y, loss: hinge}"
    )
    built = hw.DNN(hidden_units=[4], head=hw.heads.Binary(label="y", loss="hinge"))
    assert (type(written), written.to_config()) == (hw.DNN, built.to_config())
    with pytest.raises(hw.ConfigError, match="did you mean 'hidden_units'"):
        hw.DNN(hiden_units=[4], head={"label": "y"})


def test_the_schema_accepts_short_forms_and_refuses_mistakes():
    validator = jsonschema.Draft202012Validator(config_schema())
    base = {"head": {"label": "y", "loss": "hinge"}}
    assert validator.is_valid({**base, "estimator": "linear", "features": {"a": "numeric"}})
    assert not validator.is_valid({**base, "features": {"a": "hashed"}})
    assert not validator.is_valid({**base, "training": {"epoch": 3}})
    assert not validator.is_valid({"head": {"label": "y", "los": "hinge"}})


def test_a_null_that_is_not_the_default_is_saved(parse):
    model = parse(HEAD + "features: {t: {type: text, max_size: null}}")
    assert parse(dump(model.to_config())).features["t"].max_size is None
