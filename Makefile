# Each target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
BIN := .venv/bin
# On Linux plain `torch` brings gigabytes of CUDA, so the tests ask pip for the CPU build.
TORCH ?= $(if $(filter Linux,$(shell uname)),torch==2.13.0+cpu,torch)

.PHONY: all test reference bench compat clean

all: .venv/.product
	$(BIN)/tokbuild build --skip-unreachable $(sort $(wildcard recipes/*.yaml))

test: .venv/.torch
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $$(test -e .venv/.torch || echo --ignore-missing-imports --allow-subclassing-any)
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist loadfile
	@command -v llama-tokenize >/dev/null || \
		echo "Left out the tests that need llama.cpp. To run them, put its llama-tokenize on the PATH."

reference: .venv/.product
	$(BIN)/tokbuild schema > recipes/recipe.schema.json
	$(BIN)/tokbuild schema --format markdown > docs/recipe-reference.md

bench: .venv/.product
	$(BIN)/python benchmarks/run.py

compat: all .venv/.dev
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

.venv/.torch: .venv/.dev
	$(BIN)/python -m pip install --quiet '$(TORCH)' accelerate && touch $@ || \
		echo "Leaving out the tests that need torch. To run them: make test TORCH=torch"
