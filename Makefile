SHELL := bash
PYTHON ?= python3
CORES ?= all
VENV ?= .venv
# The uv on PATH or else a private copy, but never the one in the environment that it rebuilds.
UV ?= $(or $(shell type -ap uv | grep -vF "$(abspath $(VENV))/" | head -n 1),$(CURDIR)/.uv/bin/uv)
export PATH := $(abspath $(VENV))/bin:$(PATH)
PAPER := panel=1000g seed=published clip=true

# A stamp is named after all that the environment depends on, so a stale environment has none.
ENVIRONMENT_FILES := .python-version pyproject.toml $(wildcard envs/requirements*.txt)
WORKFLOW_STAMP := $(VENV)/.workflow-$(firstword $(shell { pwd -P; cat $(ENVIRONMENT_FILES); } | cksum))
DEV_STAMP := $(VENV)/.dev
PRIVATE_PIP := "$(CURDIR)/.uv/bin/python" -m pip install --quiet
INSTALL = "$(UV)" pip install --python "$(VENV)" --quiet --compile-bytecode --requirement
COMPILE_PINS = "$(UV)" pip compile --quiet --upgrade --universal --no-header --no-annotate \
	--python-version $$(cat .python-version)

.PHONY: run paper paper-adadelta setup setup-dev uv pins test test-slow test-slurm lint format \
	docs reference

run: setup
	snakemake --cores $(CORES)

paper: setup
	snakemake simulation panels --cores $(CORES) --config $(PAPER)

paper-adadelta: setup
	@echo "The published optimiser takes CPU hours. An interrupted run resumes where it stopped."
	snakemake simulation --cores $(CORES) --config $(PAPER) solver=adadelta

# pip runs outside the clone, where pyenv would demand the interpreter of .python-version. Before
# 20.3 it does not know the tags of uv's wheels. Debian's python3 may have pip but no venv.
uv:
	@test -x "$(UV)" || { cd / && { \
		{ $(PYTHON) -m venv --clear "$(CURDIR)/.uv" && { $(PRIVATE_PIP) --ignore-requires-python uv \
			|| { $(PRIVATE_PIP) "pip>=20.3,<22" && $(PRIVATE_PIP) --ignore-requires-python uv; }; }; } \
		|| $(PYTHON) -m pip install --quiet --upgrade --target "$(CURDIR)/.uv" uv; }; } \
		|| { echo "Error: $(PYTHON) could not install uv. Put uv on PATH, and run make again."; exit 1; }

setup: uv
	@test -e "$(WORKFLOW_STAMP)" -a -x "$(VENV)/bin/python" || { \
		echo "Building $(VENV) on Python $$(cat .python-version)." \
		&& "$(UV)" venv --quiet --clear "$(VENV)" \
		&& $(INSTALL) envs/requirements.txt --editable . \
		&& touch "$(WORKFLOW_STAMP)"; }

setup-dev: setup
	@test -e "$(DEV_STAMP)" || { $(INSTALL) envs/requirements-dev.txt && touch "$(DEV_STAMP)"; }

# Pins the latest release of every package that pyproject.toml allows.
pins: uv
	$(COMPILE_PINS) pyproject.toml --extra workflow --output-file envs/requirements.txt
	$(COMPILE_PINS) --group dev --constraint envs/requirements.txt --output-file envs/requirements-dev.txt

test: lint
	pytest --numprocesses 2 --dist loadfile

test-slow: setup-dev
	pytest -m slow

# Needs root and SLURM's packages; see docs/guide/clusters.md.
test-slurm: setup-dev
	pytest -m slurm tests/workflow/test_slurm.py

lint: docs
	ruff check .
	ruff format --check .
	snakefmt --check Snakefile workflow
	mypy

format: setup-dev
	ruff check --fix-only .
	ruff format .
	snakefmt Snakefile workflow

# Builds the manual as a site in site/. `zensical serve` then shows it.
docs: setup-dev
	python docs/stage_site.py
	zensical build --clean --strict

# Copies the figures and summary tables of finished runs to results/reference/.
reference: setup
	python workflow/scripts/refresh_reference.py results
