PYTHON ?= python3
VENV ?= .venv
OLDEST_VENV := .venv-oldest
BUILD_INPUTS := setup.cfg setup.py pyproject.toml $(wildcard dmc2gym/rendering/builtin/native/*)

.PHONY: demo test test-oldest test-builds lint format bench clean

demo: $(VENV)/.installed-core
	$(VENV)/bin/python examples/demo.py

test: $(VENV)/.installed-dev
	$(VENV)/bin/python -m pytest -n auto --maxprocesses 4

# The same tests on the oldest NumPy and Gymnasium that the package supports.
test-oldest:
	$(MAKE) test VENV=$(OLDEST_VENV) PINS="numpy==1.26.* gymnasium==1.2.2"

# An install with no compiler, and the renderer under the sanitizers.
test-builds: $(VENV)/.installed-dev
	scripts/check_builds.sh $(VENV)/bin/python

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

format: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check --fix-only .
	$(VENV)/bin/ruff format .

bench: $(VENV)/.installed-bench
	$(VENV)/bin/python -m benchmarks.speed

clean:
	rm -rf $(VENV) $(OLDEST_VENV) build dist *.egg-info

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: $(BUILD_INPUTS) | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet -e '.$(if $(filter core,$*),,[$*])' $(foreach pin,$(PINS),'$(pin)')
	touch $@
