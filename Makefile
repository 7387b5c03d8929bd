# Each target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: all test bench compat clean

all: .venv/.product
	$(BIN)/tokbuild build --skip-unreachable $(sort $(wildcard recipes/*.yaml))

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist loadfile

bench: .venv/.product
	$(BIN)/python benchmarks/run.py

compat: all
	$(BIN)/python benchmarks/compat.py

clean:
	rm -rf build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q tokbuild
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q tokbuild
	touch $@ .venv/.product
