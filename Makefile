PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := backscan models tasks worker

.PHONY: setup demo test lint bench playground pins

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	$(BIN)/python -m compileall -q $(PACKAGES)
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	touch $@

# The examples break rules on purpose, so the scan's exit status 1 is the expected one.
demo: export BACKSCAN_DATABASE_URL = sqlite:///.demo/backscan.db
demo: export BACKSCAN_CONFIG =
demo: setup
	$(BIN)/backscan scan examples/policies -r examples/manifests --name demo || [ $$? -eq 1 ]
	$(BIN)/backscan plan examples/policies -r examples/manifests --name demo
	$(BIN)/backscan plan examples/generation/policies -r examples/generation/objects.yaml --name demo-generation
	@echo "All are stored. To browse them:"
	@echo "  BACKSCAN_DATABASE_URL=$(BACKSCAN_DATABASE_URL) $(BIN)/backscan dashboard"

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

playground: $(VENV)/.installed-dev
	$(BIN)/python -m scripts.playground $(ARGS)

# Needs uv. Run it after changing the dependencies in pyproject.toml.
PIN := uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header
pins:
	$(PIN) pyproject.toml -o requirements.txt
	$(PIN) --group dev -c requirements.txt -o requirements-dev.txt
