PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint bounds speed docs site assets setup

demo: $(VENV)/.baselines
	$(BIN)/memenvs train TreasureHunt --out runs/demo-$$(date +%Y%m%d-%H%M%S)

test: setup $(VENV)/.gymnax
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHON=$(abspath $(BIN))/python tools/typecheck.sh

# Compiled rules do not check array bounds unless asked to. Compiling takes most of the time, and a
# second worker would only repeat it.
bounds: setup
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q tests/contract \
		-k "rules_have_not_changed or follow_the_dials or maximum_return"

speed: setup .venv-peers/.ready .venv-pogema/.ready
	.venv-peers/bin/python -m tools.speed.environments
	.venv-peers/bin/python -m tools.speed.jax_steps
	.venv-peers/bin/python -m tools.speed.pixels
	.venv-peers/bin/python -m tools.speed.text
	$(BIN)/python -m tools.speed.pathfinding .venv-pogema/bin/python
	$(BIN)/python -m tools.speed.interfaces
	$(BIN)/python -m tools.speed.training
	$(BIN)/python -m tools.speed.networks
	$(BIN)/python -m tools.speed.rivals .venv-peers/bin/python

docs: setup
	$(BIN)/python -m tools.pages
	$(BIN)/python -m tools.publish
	$(BIN)/python -m tools.lifelong
	$(BIN)/python -m tools.exam
	$(BIN)/python -m tools.reliability
	$(BIN)/python -m tools.chronicle

site: setup
	$(BIN)/python -m tools.site

assets: setup
	$(BIN)/python -m tools.assets
	$(BIN)/python -m tools.ladder_pages

setup: $(VENV)/.dev

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.baselines $(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable ".[$(subst .,,$(@F))]"
	touch $@

# A test uses gymnax's wrappers. Its dependencies would bring an older Gymnasium than we test.
$(VENV)/.gymnax: $(VENV)/.dev
	$(BIN)/python $(INSTALL) --no-deps gymnax flax
	touch $@

# The peers pin their own dependencies, so they live apart from ours and POGEMA apart from them.
.venv-peers/.ready: tools/speed/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $< --editable .
	touch $@

.venv-pogema/.ready:
	$(PYTHON) -m venv .venv-pogema
	.venv-pogema/bin/python -m pip install --quiet pogema==1.4.0
	touch $@
