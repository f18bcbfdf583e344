"""The README, the manual and `configs/` do what they say."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import headwater as hw
from headwater.cli.main import main
from headwater.core.component import FAMILIES
from headwater.core.document import Document
from headwater.export.names import input_names

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "configs/data/README.md"]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def examples(page):
    """The blocks to run. Shell lines other than `headwater ...`, such as `make`, are not."""
    return [
        (language, code)
        for language, code in FENCE.findall(text_of(page))
        if language in ("python", "yaml") or re.search("^headwater ", code, re.MULTILINE)
    ]


def assert_learns(config):
    model = hw.from_config(config, ["training.epochs=3"])
    rows = model.data.test or model.data.train
    model.fit(rows if model.head.estimator else None, verbose=False)  # sequences take longer
    scores, baseline = model.evaluate(rows), model.baseline(rows)
    losses = [name for name in scores if name.rpartition("/")[2] == "loss"]
    assert losses
    for name in losses:
        assert scores[name] < baseline[name], f"{name} of {config.read_text('utf-8')}"


def run_yaml(code):
    """A first line such as `# penguins.yaml` names the file, for the commands that follow."""
    named = re.match(r"# (\S+\.yaml)\n", code)
    config = Path(named[1] if named else "example.yaml")
    config.write_text(code, "utf-8")
    if hw.from_config(config).data.train:
        assert_learns(config)


def run_shell(code):
    for line in re.findall("^headwater (.*)", code, re.MULTILINE):
        arguments = shlex.split(line.partition(" > ")[0], comments=True)
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, f"headwater {line}\n{result.output}"
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).exists()
        else:
            assert result.stdout


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder like the repository's root. Types that an example registers end with it."""
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    for family in (hw.feature_columns.Column, hw.heads.Head):
        monkeypatch.setattr(family, "registry", dict(family.registry))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name_of)
def test_a_pages_examples_run_in_order(page, clone):
    names = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, f"<{name_of(page)}>", "exec"), names)
        elif language == "yaml":
            run_yaml(code)
        else:
            run_shell(code)
    for model in names.values():
        if isinstance(model, hw.Estimator) and model._trained:
            assert model.history["loss"].iloc[-1] < model.history["loss"].iloc[0]


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.yaml")), ids=name_of)
def test_a_shipped_config_beats_its_baseline(config):
    assert_learns(config)


def test_every_column_and_head_has_a_valid_example():
    families = [hw.feature_columns.Column, hw.heads.Head]
    shown = set()
    for example, name in re.findall(
        r"`(\{type: (\w+).*?\})`", text_of("docs/columns-and-heads.md")
    ):
        document = Document()
        document.set(f"example={example}")
        (family,) = (family for family in families if name in family.registry)
        shown.add(family.parse(document.values["example"]).type)
    built_in = {
        name
        for family in families
        for name, member in family.registry.items()
        if member.__module__.startswith("headwater.")
    }
    assert shown == built_in - {"inferred"}


def test_the_examples_of_input_names_follow_the_rule():
    section = text_of("docs/exporting.md").partition("### Names")[2].partition("\n## ")[0]
    shown = dict(re.findall(r"^\| `(.*)` \| `(.*)` \|$", section, re.MULTILINE))
    assert shown
    assert input_names(list(shown)) == shown


def test_the_reference_is_up_to_date():
    # A new process knows only the built-in types.
    command = [sys.executable, "-X", "utf8", ROOT / "docs/make_reference.py"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert printed == text_of("docs/reference.md"), "run `make docs`"
    assert all(f"## {family}s" in printed for family in FAMILIES)


def test_relative_links_resolve():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    reached, broken = set(), []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCE.sub("", text_of(page))):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            reached.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name_of(page)}: {link}")
    assert broken == []
    assert {page.resolve() for page in PAGES[1:]} <= reached
