import io
import json
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from samples import shop

import headwater as hw
from headwater.cli.main import main

FAST = ["--set", "training.epochs=5", "--set", "training.jit_compile=false"]


def run(*arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop()[["price", "colour", "bought"]].to_csv("train.csv", index=False)
    (tmp_path / "c.yaml").write_text("data: {train: train.csv}\nhead: {label: bought}\n")
    return tmp_path


def test_from_two_lines_to_an_export_in_a_quiet_process(project):
    def shell(*arguments):
        command = [sys.executable, "-m", "headwater", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    trained = shell("train", "c.yaml")
    assert trained.stdout.split()[:3] == ["metric", "model", "baseline"]
    assert "compiled by XLA" in trained.stderr
    exported = shell("export", "model", "-o", "exported")
    assert exported.stderr == "Exported to exported\n"
    assert "serving_default" in exported.stdout
    assert not any(word in trained.stderr for word in ("WARNING", "Warning", "absl", "I0000"))


def test_evaluate_and_predict_equal_python(project):
    run("train", "c.yaml", *FAST)
    model = hw.load("model")
    scores = json.loads(run("evaluate", "model", "train.csv", "--json").stdout)
    assert scores.pop("baseline")["auc"] == 0.5
    assert scores == model.evaluate("train.csv")
    run("predict", "model", "train.csv", "-o", "out/p.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out/p.parquet"), model.predict("train.csv"))
    printed = pd.read_csv(io.StringIO(run("predict", "model", "train.csv").stdout))
    pd.testing.assert_frame_equal(printed, model.predict("train.csv"), check_dtype=False)


def test_the_models_schema_types_a_file_and_kept_cells_are_unchanged(project):
    (project / "codes.csv").write_text("code,bought\n" + "007,yes\n7,no\nA1,no\n" * 30)
    (project / "new.csv").write_text("id,code\n00042,007\n")
    run("train", "c.yaml", "--set", "data.train=codes.csv", "--set", "estimator=linear", *FAST)
    assert (
        run("predict", "model", "new.csv", "--keep", "id")
        .stdout.splitlines()[1]
        .startswith("00042,yes,")
    )


def test_init_writes_a_config_that_resolves_as_the_two_line_one(project):
    run("init", "train.csv", "--label", "bought", "-o", "configs/new.yaml")
    assert yaml.safe_load((project / "configs/new.yaml").read_text())["data"] == {
        "train": "../train.csv"
    }
    assert "rank" not in (project / "configs/new.yaml").read_text()
    resolved = [yaml.safe_load(run("check", c).stdout) for c in ("c.yaml", "configs/new.yaml")]
    assert resolved[0] | {"data": 0} == resolved[1] | {"data": 0}
    assert (
        "--overwrite"
        in run("init", "train.csv", "--label", "bought", "-o", "c.yaml", status=1).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "nope.yaml"], "nope.yaml: cannot read"),
        (["train", "c.yaml", "--set", "data.train=nope.csv"], "nope.csv: no such file"),
        (["train", "c.yaml", "--set", "data.test=nope.csv"], "nope.csv: no such file"),
        (["train", "c.yaml", "--set", "head.label=bough"], "did you mean 'bought'"),
        (["train", "c.yaml", "-o", "train.csv", "--overwrite"], "is not a Headwater model"),
        (
            ["check", "c.yaml", "--set", "features.colour=numeric"],
            "column 'colour': expected a number",
        ),
        (["predict", "modle", "train.csv", "-o", "p.csv"], "modle is not a Headwater model"),
        (["predict", "modle", "train.csv", "-o", "train.csv"], "is the input"),
        (["export", "modle", "-o", "e"], "modle is not a Headwater model"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(project, arguments, message):
    before = {path: path.read_bytes() for path in project.iterdir()}
    result = run(*arguments, status=1)
    assert message in result.stderr
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in project.iterdir()} == before


def test_an_existing_model_is_refused_before_training_and_survives_a_failure(project):
    run("train", "c.yaml", *FAST)
    before = (project / "model" / "weights.npz").read_bytes()
    assert "Training" not in run("train", "c.yaml", status=1).stderr
    diverge = ["--set", "training.optimizer={type: sgd, learning_rate: 1e30}"]
    assert "finite" in run("train", "c.yaml", "--overwrite", *FAST, *diverge, status=1).stderr
    assert (project / "model" / "weights.npz").read_bytes() == before


def test_text_from_the_data_cannot_drive_the_terminal(project):
    pd.DataFrame({"\x1b[2Jx": ["p", "q"] * 9, "bought": ["\x1b[31m", "b"] * 9}).to_csv(
        "train.csv", index=False
    )
    output = CliRunner().invoke(main, ["check", "c.yaml"], color=True).output
    assert "[2Jx" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["check", "c.yaml"], ["schema"], ["init", "train.csv", "--label", "bought"]],
)
def test_commands_that_need_no_tensorflow_do_not_import_it(project, arguments):
    block = "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None; "
    script = block + "from headwater.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout


def test_how_files_are_read_stays_with_the_model_and_can_be_set_later(tmp_path, monkeypatch):
    def run(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        return result.stdout if result.exit_code == 0 else result.stderr

    monkeypatch.chdir(tmp_path)
    rows = shop(61)[1:][["price", "colour", "bought"]]
    rows.to_csv("bare.csv", header=False, index=False)
    rows[["price", "colour"]].to_csv("new.csv", header=False, index=False)
    rows[["colour", "price"]].to_csv(
        "old.csv", sep=";", decimal=",", encoding="cp1252", index=False
    )
    run(
        "init",
        "bare.csv",
        "--label",
        "bought",
        "--set",
        "data.columns=[price, colour, bought]",
        "-o",
        "c.yaml",
    )
    run("train", "c.yaml", "--set", "estimator=linear", "--set", "training.jit_compile=false")
    wanted = run("predict", "model", "bare.csv")
    assert len(wanted.splitlines()) == 61
    assert run("predict", "model", "new.csv") == wanted
    assert "data.encoding" in run("predict", "model", "old.csv")
    assert run("predict", "model", "old.csv", "--set", "data.encoding=cp1252") == wanted
