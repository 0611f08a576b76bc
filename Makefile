PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# KerasCV holds Keras back, so it is kept out of the main environment.
EXTRAS_VENV ?= $(VENV)/extras

.PHONY: demo test test-extras test-install lint reference

# OPTIONS overrides the recipe, as in OPTIONS=train.steps=100.
demo: $(VENV)/.installed
	$(BIN)/vpk train demo $(OPTIONS) -o runs/demo
	@saved=$$($(BIN)/vpk export runs/demo -o runs/demo/export) && echo "SavedModel: $$saved"
	@echo "To see the curves, run: $(BIN)/tensorboard --logdir runs/demo/logs"

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The plugins that need an extra, and a slice of the core on the older Keras that comes with them.
test-extras: $(EXTRAS_VENV)/.installed-extras
	VPK_REQUIRE_EXTRAS=1 $(EXTRAS_VENV)/bin/pytest tests/plugins/kerascv tests/plugins/tfio \
		tests/data/test_transforms.py tests/restoration/test_pairs.py tests/plugins/nlconvlstm \
		tests/models/test_openstl_vectors.py tests/runs/test_stored_runs.py

# Follows the README and the tutorials in a new environment, with a built wheel or FROM=git+file://...
test-install:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
		PYTHON="$(PYTHON)" .ci/install "$$scratch/venv" $(FROM)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes docs/reference from the code.
reference: $(VENV)/.installed
	$(BIN)/python -m docs.reference.generate

%/bin/python:
	$(PYTHON) -m venv $*

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed

$(EXTRAS_VENV)/.installed-extras: pyproject.toml | $(EXTRAS_VENV)/bin/python
	$(EXTRAS_VENV)/bin/python -m pip install --quiet --editable ".[dev,kerascv,tfio]"
	touch $@
