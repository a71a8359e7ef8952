PYTHON ?= python3
VENV ?= .venv
FLOORS ?= .venv-floors
BIN := $(VENV)/bin

# Makes the folder of a rule's target a virtual environment with uv.
define new-environment
$(PYTHON) -m venv $(@D)
$(@D)/bin/pip install --quiet 'uv>=0.11'
endef
UV_OPTIONS = --quiet --system-certs --python $(@D)/bin/python

.PHONY: install demo test test-floors

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(new-environment)
	$(BIN)/uv pip install $(UV_OPTIONS) --compile-bytecode --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/graphmend demo --out demo

# The two test processes fill two cores, where the libraries' own threads would only wait for each other.
test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

# The oldest version of each dependency that pyproject.toml allows. The test tools have no floors, so they come second.
$(FLOORS)/.installed: pyproject.toml
	$(new-environment)
	$(@D)/bin/uv pip compile $(UV_OPTIONS) --resolution lowest-direct --upgrade pyproject.toml --output-file $(@D)/floors.txt
	$(@D)/bin/uv pip install $(UV_OPTIONS) --constraints $(@D)/floors.txt --editable '.[dev]'
	touch $@

# TESTS takes pytest's arguments, as in `make test-floors TESTS=tests/loaders`.
test-floors: $(FLOORS)/.installed
	$(FLOORS)/bin/pytest $(TESTS)
