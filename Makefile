PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo check test lint install

demo: .venv/.demo
	$(BIN)/leaderboard demo --port $(PORT)

check: .venv/.check
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quiet tests/scorer tests/test_architecture.py

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

install: .venv/.everything

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the demo's dependencies into .venv"
	$(PIP) --editable ".[server,baselines]"
	touch $@

.venv/.check: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the checks' dependencies into .venv"
	$(PIP) --editable ".[server,baselines,dev]"
	touch $@ .venv/.demo

.venv/.everything: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing every extra into .venv (a few minutes)"
	$(PIP) --editable ".[server,postgres,baselines,neural,dev]"
	touch $@ .venv/.demo .venv/.check
