SHELL := bash
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := setup.cfg setup.py pyproject.toml $(shell find dmc2gym -path '*/native/*' -type f)
SOURCES := $(shell find dmc2gym -type f -not -name '*.pyc' -not -name '*.so')
WHEEL_PYTHONS := 3.10 3.11 3.12 3.13 3.14
INSTALL_TESTS := $(WHEEL_PYTHONS:%=test-install-%)
BUILD_TESTS := test-build-thread test-build-address test-build-plain
PYTEST = $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal
FRAMEWORK_ENVS := ding torch ray jax jax-oldest tensorforce pinned
FRAMEWORK_TESTS := $(FRAMEWORK_ENVS:%=test-env-%)
FRAMEWORK_PYTEST = -m pytest -q --disable-warnings -p no:cacheprovider

# uv compiles nothing as it installs, so Python must be free to cache what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-sweeps test-versions sweep-versions test-frameworks test-builds
.PHONY: test-installs test-docker test-gpu $(FRAMEWORK_TESTS) $(BUILD_TESTS) $(INSTALL_TESTS)
.PHONY: environments wheels lint format docs bench clean

demo: $(VENV)/.installed-core
	$(BIN)/dmc2gym rollout walker-walk --frame-skip 2 --video video

test: $(VENV)/.installed-dev
	$(PYTEST) -m "not slow"

# Every task against dm_control, and the tests that start many processes.
test-sweeps: $(VENV)/.installed-dev
	$(PYTEST) -m slow

# Exactness, frames and the suite's API, on a few of MuJoCo's releases and on all.
test-versions: $(VENV)/.installed-dev
	$(BIN)/python scripts/sweep_versions.py --ci

sweep-versions: $(VENV)/.installed-dev
	$(BIN)/python scripts/sweep_versions.py

test-frameworks: $(FRAMEWORK_TESTS)

test-env-torch: .venvs/torch/.installed
	GYM_VERSION=0.26 $(<D)/bin/python $(FRAMEWORK_PYTEST) \
		tests/frameworks/test_{torch,cuda_torch,rsl_rl,sb3,tianshou,torchrl,form_infos,steering,ppo_example,dataloader,old_gym}.py
	$(<D)/bin/python $(FRAMEWORK_PYTEST) tests/frameworks/test_rltools.py # it refuses PyTorch

# The core tests run here too, on NumPy 1.26 and Gymnasium 1.2.2. Minari needs NumPy 2.
test-env-ding: .venvs/ding/.installed
	GYM_VERSION=0.25 $(<D)/bin/python $(FRAMEWORK_PYTEST) tests/frameworks/test_{ding,old_gym}.py
	$(<D)/bin/python $(FRAMEWORK_PYTEST) -m "not slow and not gl" tests/{engine,envs,sim} \
		tests/test_exactness.py tests/rendering/test_builtin.py tests/experiment/test_evaluation.py

test-env-ray: .venvs/ray/.installed
	$(<D)/bin/python scripts/local_ray.py $(FRAMEWORK_PYTEST) \
		tests/frameworks/test_{rllib,ray_workers}.py

test-env-tensorforce: .venvs/tensorforce/.installed
	GYM_VERSION=0.21 $(<D)/bin/python $(FRAMEWORK_PYTEST) \
		tests/frameworks/test_{tensorforce,old_gym}.py

test-env-jax: .venvs/jax/.installed
	$(<D)/bin/python $(FRAMEWORK_PYTEST) tests/frameworks/test_*jax*.py

test-env-jax-oldest: .venvs/jax-oldest/.installed
	$(<D)/bin/python $(FRAMEWORK_PYTEST) tests/frameworks/test_jax{,_errors}.py

test-env-pinned: .venvs/pinned/.installed
	$(<D)/bin/python $(FRAMEWORK_PYTEST) -m "not slow and not gl" \
		tests/frameworks/test_old_gymnasium.py tests/suite/test_environment.py

# What needs an NVIDIA GPU, and so is part of no other check.
test-gpu: $(VENV)/.installed-dev .venvs/torch/.installed .venvs/jax/.installed
	$(BIN)/python -m pytest -m gpu tests/rendering
	$(BIN)/uv pip install --quiet --python .venvs/torch --requirements setup.cfg --extra cuda
	.venvs/torch/bin/python $(FRAMEWORK_PYTEST) -m gpu \
		tests/frameworks/test_{torch,cuda_torch,rsl_rl,torchrl}.py
	$(BIN)/uv pip install --quiet --python .venvs/jax --requirements setup.cfg --extra cuda 'jax[cuda13]'
	.venvs/jax/bin/python $(FRAMEWORK_PYTEST) -m gpu tests/frameworks/test_*jax*.py

# The C++ under the sanitizers, and an install with no compiler.
test-builds: $(BUILD_TESTS)

$(BUILD_TESTS): test-build-%: $(VENV)/.installed-dev
	scripts/check_builds.sh $(BIN)/python $*

wheels: dist/.built

dist/.built: $(BUILD_INPUTS) $(SOURCES) scripts/build_wheels.sh | $(BIN)/uv
	scripts/build_wheels.sh $(BIN)/python $(WHEEL_PYTHONS)
	touch $@

test-installs: $(INSTALL_TESTS)

$(INSTALL_TESTS): test-install-%: dist/.built $(VENV)/.installed-dev
	scripts/check_installs.sh $(BIN)/python $*

test-docker: $(VENV)/.installed-dev
	docker/check_image.sh $(BIN)/python

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(VENV)/.installed-dev
	$(BIN)/mkdocs build

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks.speed

clean:
	rm -rf $(VENV) .venvs build dist site *.egg-info

# uv installs, because it is quick and can leave out what a dependency wrongly demands.
$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

INSTALL = $(BIN)/uv pip install --quiet --python $(VENV) --overrides scripts/overrides.txt

$(VENV)/.installed-core: $(BUILD_INPUTS) | $(BIN)/uv
	$(INSTALL) --reinstall-package dmc2gym --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed-core
	$(INSTALL) --requirements setup.cfg --extra $*
	touch $@

environments: $(VENV)/.installed-dev $(FRAMEWORK_ENVS:%=.venvs/%/.installed)

.venvs/jax/.installed: dist/.built

.venvs/%/.installed: setup.cfg scripts/framework_env.sh | $(VENV)/.installed-core
	scripts/framework_env.sh $(BIN)/python $*
	touch $@
