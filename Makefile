# Every target makes its own virtual environment first. Only Python 3.11+ and make are needed, and npm for lint-page.
PYTHON ?= python3
CUDA ?= cuda12
NEWER_PYTHON ?= python3.12
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN := $(VENV)/bin

.PHONY: demo test test-all test-oldest test-newest test-gpu lint lint-page bench gpu-wheels pins

demo: $(VENV)/.base
	$(BIN)/slowsight demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# SLOW=slow leaves out what `make test` runs.
test-all: $(VENV)/.test-all
	.ci/isolated $(BIN)/pytest --all --numprocesses 2 --dist loadfile -m "$(if $(SLOW),$(SLOW) and )not network and not gpu"
	$(BIN)/pytest --all -m network

test-oldest: .venv-oldest.txt
	$(MAKE) test VENV=.venv-oldest CONSTRAINTS=$<

test-newest:
	$(MAKE) test VENV=.venv-newest CONSTRAINTS=/dev/null PYTHON=$(NEWER_PYTHON)

# Each lower bound as an exact version.
.venv-oldest.txt: pyproject.toml
	sed -nE '/^dependencies/,/^]/ s/ *"([a-z0-9-]+)[^>]*>=(.*)",/\1==\2/p' $< > $@

test-gpu: $(VENV)/.dev $(VENV)/.$(CUDA)
	SLOWSIGHT_REQUIRE_SERVICES=1 $(BIN)/pytest --all -m gpu

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-page: node_modules
	npx biome ci --error-on-warnings
	npx tsc

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	touch $@

bench: $(VENV)/.bench $(VENV)/dvr-scan
	$(BIN)/python -m benchmarks $(ONLY)

# DVR-Scan needs its own build of OpenCV, so it is installed apart.
$(VENV)/dvr-scan: | $(BIN)/python
	$(BIN)/pip install --quiet --target $@ dvr-scan-headless==1.8.2.1

# All that `slowsight check-gpu` needs, for a machine that has no network.
gpu-wheels: | $(BIN)/python
	$(BIN)/pip wheel --quiet --wheel-dir wheels ".[$(CUDA)]"

pins: $(VENV)/.test-all $(VENV)/.bench
	$(BIN)/pip list --format=freeze --exclude slowsight --exclude pip --exclude setuptools \
		| sed 's/$$/; python_version == "3.11"/' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# The package with one extra, or with none for .base, at the tested versions.
$(VENV)/.%: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(BIN)/pip install --quiet --constraint $(CONSTRAINTS) --editable ".$(filter-out [base],[$*])"
	touch $@
