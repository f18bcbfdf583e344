"""The report's figures against independent ones, and the page in a real browser."""

import functools
import html
import os
import re
import shutil
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import quick, shop
from sklearn import metrics
from sklearn.calibration import calibration_curve

import headwater as hw
from headwater.cli.main import main
from headwater.estimators import survey
from headwater.readers.dataset import Dataset
from headwater.workflows.report_charts import Axis
from headwater.workflows.report_classes import reliability

pytestmark = pytest.mark.xdist_group("report")  # so that the models are fitted once

MARKUP = '"></title></svg></pre><img/src=x/onerror=document.title=1><script>hit=1</script>&amp;'
COLUMN, LABEL = f"<i>{MARKUP}", f"<u>{MARKUP}"
FRAME = shop(240).assign(**{COLUMN: np.resize([f"<q>{MARKUP}", "<!--", "\x1b\u202e"], 240)})
FRAME[LABEL] = np.where(FRAME.bought == "yes", f"<a>{MARKUP}", "</style><link>")
FRAME["sentence"] = FRAME[COLUMN] + " " + FRAME.bought
FRAME["marks"] = np.where(FRAME.bought == "yes", "<b> <hr>", "<b> <b>")
TABLE = {"price": "numeric", "colour": "categorical", COLUMN: "categorical"}
WORDS = {"sentence": {"type": "text", "tokens": "whitespace"}}
HEADS = [
    {"label": "spend", "type": "regression", "weight": "importance"},
    {"label": "spend", "type": "quantile", "name": "<em>range"},
    {"label": "moods", "type": "multilabel"},
    {"label": "size", "type": "multiclass"},
    {"label": COLUMN, "type": "multiclass", "loss": "hinge"},
    {"label": "bought", "type": "binary", "loss": "hinge"},
]
SMALL = {"units": 16, "encoder": {"type": "gru", "layers": 1}}


@functools.cache
def model_of(kind):
    if kind == "binary":
        extras = {"training": {"validation_fraction": 0.2}, "pruning": {"sparsity": 0.75}}
        return quick(FRAME, LABEL, "dnn", features=TABLE, **extras)
    if kind == "several":
        config = {"features": {"price": "numeric", "colour": "categorical"}, "head": HEADS}
        training = {"epochs": 2, "jit_compile": False}
        return hw.Linear(**config, training=training).fit(FRAME, verbose=False)
    head = {"tokens": "whitespace"} if kind == "seq2seq" else {"type": "tags"}
    training = {"epochs": 10, "length_buckets": 1}
    return quick(FRAME, "marks", {"type": kind, **SMALL}, head, training, features=WORDS)


@functools.cache
def page_of(kind):
    return hw.report(model_of(kind), FRAME, title=MARKUP).html


def texts(markup):
    return [html.unescape(text) for text in re.findall(r">([^<]+)<", markup)]


def card(page, title):
    cards = re.findall("<article.*?</article>", page, re.DOTALL)
    return next(found for found in cards if texts(found)[0] == title)


def rows(markup):
    return [texts(row) for row in re.findall("<tr.*?</tr>", markup)][1:]


def titles(page):
    return [texts(found)[0] for found in re.findall("<article.*?</h3>", page)]


def test_a_classifiers_figures_are_scikit_learns():
    model, page = model_of("binary"), page_of("binary")
    said, classes = model.predict(FRAME), model.trained.head.classes
    truth, score = FRAME[LABEL] == classes[1], said[f"probability_{classes[1]}"]
    assert f"AUC {metrics.roc_auc_score(truth, score):.3f}" in card(page, "ROC")
    assert f"AP {metrics.average_precision_score(truth, score):.3f}" in card(
        page, "Precision-recall"
    )
    counts = metrics.confusion_matrix(FRAME[LABEL], said.prediction, labels=classes).ravel()
    assert re.findall(r'class="count.*?>(\d+)<', page) == [str(count) for count in counts]
    assert f"baseline {max(truth.mean(), 1 - truth.mean()):.4f}" in page
    assert ["hidden_1/kernel", "75.0%"] in [row[:2] for row in rows(card(page, "Sparsity"))]
    right = (said.prediction == FRAME[LABEL]).groupby(FRAME.colour.fillna("(missing)"))
    expected = {name: [str(len(own)), f"{own.mean():#.4g}"] for name, own in right}
    assert {row[0]: row[1:3] for row in rows(card(page, "colour"))} == expected


def test_the_roc_curve_drawn_has_the_area_stated():
    roc = card(page_of("binary"), "ROC")
    chance, curve = (
        np.array(re.findall(r"([\d.]+),([\d.]+)", path), float)
        for path in re.findall(r'd="([^"]*)" class="line', roc)
    )
    x, y = ((curve - chance[0]) / (chance[1] - chance[0])).T
    assert np.trapezoid(y, x) == pytest.approx(float(re.search(r"AUC ([\d.]+)", roc)[1]), abs=3e-3)


def test_calibration_is_scikit_learns():
    rng = np.random.default_rng(0)
    said = np.r_[rng.random(500), 1]
    happened = rng.random(501) < said**2
    found = reliability(said, happened, np.ones(501))
    np.testing.assert_allclose(found[1::-1], calibration_curve(happened, said, n_bins=10))


def test_each_of_several_heads_has_its_plots():
    page = page_of("several")
    counts = pd.Series(titles(page)).value_counts()
    plots = ["Residuals", "ROC", "Calibration", "Margins", "Confusion", "By class"]
    assert list(counts[plots]) == [2, 4, 3, 2, 3, 3]
    residuals = FRAME.spend - model_of("several").predict(FRAME)["spend/prediction"]
    shown = float(texts(card(page, "Residuals"))[1].removeprefix("mean "))
    assert shown == pytest.approx(np.average(residuals, weights=FRAME.importance), rel=1e-3)


def test_sequence_models_show_their_outputs():
    assert "Attention" in titles(page_of("seq2seq"))
    for source, _, prediction, _ in rows(card(page_of("seq2seq"), "Sample outputs")):
        if "\\" not in source:
            one = pd.DataFrame({"sentence": [source]})
            assert model_of("seq2seq").predict(one).prediction[0] == prediction
    there = {r[0]: int(r[-3]) + int(r[-2]) for r in rows(card(page_of("tagger"), "By class"))}
    assert there == FRAME.marks.str.split().explode().value_counts().to_dict()


def test_a_thousand_classes_and_many_columns_make_a_bounded_page():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2_000, 45))).add_prefix("x")
    frame["y"] = frame["key"] = np.arange(2_000) % 1_000
    features = dict.fromkeys(frame.columns[:45], "numeric") | {"key": "categorical"}
    training = {"epochs": 2, "batch_size": 500, "optimizer": {"type": "adam", "learning_rate": 0.3}}
    model = quick(frame, head={"type": "multiclass"}, training=training, features=features)
    page = hw.report(model, frame, rows=300).html
    assert len(page) < 400_000
    assert "300 of 2,000 rows, drawn at random" in page
    assert "commonest of 1,000 classes" in card(page, "Confusion")
    assert "all 46 columns" in card(page, "Permutation importance")
    assert rows(card(page, "Permutation importance"))[0][0] == "key"


def test_without_data_or_labels_or_with_one_row():
    model = model_of("binary")
    assert {"loss", "Sparsity", "Resolved config"} <= set(titles(hw.report(model).html))
    page = hw.report(model, FRAME.drop(columns=LABEL).assign(colour="teal")).html
    assert "Sample outputs" in titles(page)
    assert "ROC" not in titles(page)
    assert rows(card(page, "Missing and unknown values"))[0][::4] == ["colour", "100.0%"]
    assert "Confusion" in titles(hw.report(model, FRAME[:1]).html)


def test_streamed_files_are_sampled_and_never_held(tmp_path, monkeypatch):
    (tmp_path / "parts").mkdir()
    for part in range(3):
        FRAME[[*TABLE, LABEL]][part::3].to_csv(tmp_path / f"parts/{part}.csv", index=False)
    model_of("binary").save(tmp_path / "model")
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 60)
    monkeypatch.delattr(Dataset, "whole")
    monkeypatch.chdir(tmp_path)
    line = "report model parts -o a.html --set data.stream=true"
    assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0
    assert "60 of 240 rows, drawn at random" in (tmp_path / "a.html").read_text("utf-8")


def test_an_unknown_head_gets_scores_and_samples(monkeypatch):
    monkeypatch.setattr(hw.heads.Head, "registry", dict(hw.heads.Head.registry))

    class Odd(hw.heads.Head):
        type: Literal["odd"] = "odd"
        prior = property(lambda self: np.zeros(2))

        def encode(self, table):
            if len(table) < 20:  # as the slice of missing colours is
                raise hw.DataError("too few rows")
            return table.numbers(self.label).astype(np.float32)

        def losses(self, labels, logits):
            return (logits[:, 0] - labels) ** 2

        def outputs(self, logits):
            return {"prediction": logits[:, 0] > 0}

    page = hw.report(quick(FRAME, "size", head={"type": "odd"}, features=TABLE), FRAME).html
    assert {"Sample outputs", "Permutation importance", "colour"} <= set(titles(page))


def test_a_head_without_labels_gets_scores_and_samples(monkeypatch):
    monkeypatch.setattr(hw.heads.Head, "registry", dict(hw.heads.Head.registry))

    class Bare(hw.heads.Head):
        type: Literal["bare"] = "bare"
        labels = property(lambda self: [])
        prior = property(lambda self: np.ones(1))

        def encode(self, table):
            return np.zeros(len(table), np.float32)

        def losses(self, labels, logits):
            return logits[:, 0] ** 2

        def outputs(self, logits):
            return {"prediction": logits[:, 0]}

    page = hw.report(quick(FRAME, "", head={"type": "bare"}, features=TABLE), FRAME).html
    assert "Sample outputs" in titles(page)
    assert "baseline 1.000" in page


def test_ticks_are_inside_any_axis_and_differ():
    rng = np.random.default_rng(0)
    for _ in range(500):
        centre, width = rng.normal(size=2) * 10.0 ** rng.integers(-12, 16, 2)
        axis = Axis.over("", [centre, centre + width, np.nan])
        ticks = axis.ticks(6)
        assert 1 < len(ticks) == len(set(ticks.values())) <= 7, axis
        assert np.abs(axis.share(list(ticks)) - 0.5).max() < 0.501


def test_the_commands(tmp_path, monkeypatch):
    def run(line):
        return CliRunner().invoke(main, line.split(), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    model_of("binary").save("model")
    FRAME[[*TABLE, LABEL, "shelf"]].to_csv("rows.csv", index=False)
    assert run("report model rows.csv -o a.html --slice shelf").exit_code == 0
    page = (tmp_path / "a.html").read_text("utf-8")
    assert [int(row[1]) for row in rows(card(page, "shelf"))] == list(FRAME.shelf.value_counts())
    FRAME[[*TABLE, LABEL]].assign(price="dear").to_csv("bad.csv", index=False)
    for line, message in {
        "report model -o a.html": "pass --overwrite",
        "report model rows.csv -o rows.csv --overwrite": "expected an .html file",
        "report model rows.csv -o b.html --slice shelv": "did you mean 'shelf'",
        "report model -o b.html --slice shelf": "no data to slice by",
        "report model bad.csv -o b.html": "bad.csv, line 2, column 'price': expected a number",
    }.items():
        result = run(line)
        assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert (tmp_path / "a.html").read_text("utf-8") == page
    assert not (tmp_path / "b.html").exists()
    assert run("summary model").stdout.strip() == str(model_of("binary").summary())


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            args=["--no-first-run", *(f"--disable-{name}" for name in quiet)],
            # Chromium does not start as root with its sandbox on; False passes --no-sandbox.
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
        )


@pytest.mark.parametrize("kind", ["binary", "several", "seq2seq", "tagger"])
def test_in_a_browser_the_page_renders_alone_and_text_stays_text(browser, kind, tmp_path):
    (path := tmp_path / "report.html").write_text(page_of(kind), "utf-8")
    # The page's own policy is set aside, so that it cannot hide a fault in the escaping.
    page, requests, messages = browser.new_page(bypass_csp=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto(path.as_uri())
    assert (requests, messages) == ([path.as_uri()], [])
    assert page.evaluate("typeof hit") == "undefined"
    assert page.title().startswith(MARKUP)
    assert page.inner_text("h1") == MARKUP
    foreign = "img, script, u, q, hr, main a, body link, td b, i:not([class]), :not(h3) > em"
    assert page.locator(foreign).count() == 0
    text = page.inner_text("body")
    assert "<q>" in text and "\x1b" not in text and "\u202e" not in text
    assert not re.search(r"\b(nan|inf)\b", "".join(re.findall("<svg.*?</svg>", page.content())))
    boxes = "charts => charts.map(c => Math.min(c.getBBox().width, c.getBBox().height))"
    assert min(page.eval_on_selector_all(".chart", boxes)) > 40
    assert page.evaluate("getComputedStyle(document.querySelector('.cards')).display") == "grid"
    for width in (1280, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()


def test_a_notebook_shows_the_page_in_a_frame(browser):
    page = browser.new_page()
    page.set_content(hw.report(model_of("binary"), title=MARKUP)._repr_html_())
    assert page.locator("body > *").count() == 1
    assert page.frame_locator("iframe").locator("h1").inner_text() == MARKUP
    page.close()
