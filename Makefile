# Every target makes its own virtual environment first. Only Python 3.11+ and make are needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-all lint bench pins

demo: $(VENV)/.base
	$(BIN)/slowsight demo

test: $(VENV)/.dev
	$(BIN)/pytest -m "not slow"

test-all: $(VENV)/.dev
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the figures in docs/benchmarks.md. ONLY="accuracy speed" picks some.
bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ONLY)

# Records the versions that are installed now as the tested ones.
pins: $(VENV)/.dev
	$(BIN)/pip list --format=freeze --exclude slowsight --exclude pip --exclude setuptools \
		| sed 's/$$/; python_version == "3.11"/' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ $(VENV)/.base
