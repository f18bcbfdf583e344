PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs clean

demo: $(VENV)/installed
	$(BIN)/headwater train configs/adult.yaml -o demo/model --overwrite
	$(BIN)/headwater evaluate demo/model configs/data/adult-test.csv.gz
	$(BIN)/headwater export demo/model -o demo/exported --overwrite

test: $(VENV)/installed
	$(BIN)/pytest -q -n 2 --dist loadgroup

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

docs: $(VENV)/installed
	$(BIN)/python docs/make_reference.py > docs/reference.md

clean:
	rm -rf $(VENV) build dist demo *.egg-info

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
