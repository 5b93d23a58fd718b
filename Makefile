PYTHON ?= python3
BIN := .venv/bin
INSTALL := python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-lowest test-agents lint screenshots bench

demo: .venv/installed
	$(BIN)/reviewtop demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto

test-lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest -n auto --ignore tests/dashboard/test_snapshots.py

test-agents: .venv/installed-dev
	$(BIN)/python -m tests.real_agents $(if $(PLUGIN),--plugin-dir="$(PLUGIN)") $(if $(RALPH_LOOP),--ralph-loop="$(RALPH_LOOP)") $(if $(SUPERPOWERS),--superpowers="$(SUPERPOWERS)") $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

screenshots: .venv/installed-dev
	$(BIN)/python screenshots/regenerate.py

bench:
	$(PYTHON) benchmarks/run.py $(ARGS)

$(BIN)/python:
	@echo "Creating a virtual environment in .venv"
	@$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@echo "Installing reviewtop and its dependencies into .venv. This happens once, and can take a minute."
	@$(BIN)/$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed

.venv-lowest/installed: pyproject.toml tests/lowest_versions.py
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) tests/lowest_versions.py > .venv-lowest/requirements.txt
	.venv-lowest/bin/$(INSTALL) --requirement .venv-lowest/requirements.txt --editable .
	touch $@
