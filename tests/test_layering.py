import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    ["cli"],
    ["api"],
    ["workflows"],
    ["estimators"],
    ["training", "export"],
    ["heads", "pruning"],
    ["feature_columns", "seq2seq"],
    ["networks", "readers"],
    ["core"],
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level == 2:
            yield (node.module or node.names[0].name).split(".")[0]
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("headwater."):
            yield node.module.split(".")[1]


def test_a_folder_imports_only_from_those_below_it():
    imports = {
        (folder, target, path.name)
        for folder in DEPTH
        for path in (ROOT / folder).rglob("*.py")
        if path.name != "__main__.py"
        for target in imported_folders(path)
    }
    assert ("heads", "core", "head.py") in imports
    assert [entry for entry in imports if DEPTH[entry[1]] <= DEPTH[entry[0]]] == []


def test_every_source_folder_has_a_layer_and_is_packaged():
    folders = {path.parent.name for path in ROOT.glob("*/__init__.py")}
    assert folders == set(DEPTH)
    project = (ROOT / "pyproject.toml").read_text()
    assert all(f'= "{folder}"' in project for folder in folders)
