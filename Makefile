PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench validate

demo: .venv/installed
	$(BIN)/carbonplug demo

test: lint
	$(BIN)/carbonplug install-simgrid
	$(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/pytest tests/benchmarks

validate: .venv/installed-dev
	$(BIN)/python validation/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
