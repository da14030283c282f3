PYTHON ?= python3
BIN := .venv/bin
export PATH := $(PATH):$(CURDIR)/.venv/condor/bin

.PHONY: demo test lint bench validate programs

demo: .venv/installed
	$(BIN)/carbonplug demo

test: lint programs
	$(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: programs
	$(BIN)/pytest tests/benchmarks --benchmark-columns=median,min,max,rounds

validate: programs
	$(BIN)/python validation/run.py

programs: .venv/installed-dev
	tests/install-programs.sh
	$(BIN)/carbonplug install-simgrid

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
