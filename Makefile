# Needs Python 3.14, make and a C++ compiler. The rest goes into .venv and the user's cache.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test prove lint tools

demo: tools
	$(BIN)/seamflow demo -o out/demo --overwrite

# The tests start Python hundreds of times, so it must be free to keep its bytecode.
test: .venv/dev.stamp tools
	OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --dist worksteal

prove: .venv/dev.stamp
	$(BIN)/pytest -n auto proofs

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

tools: .venv/base.stamp
	$(BIN)/seamflow tools install

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/dev.stamp: .venv/base.stamp
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
