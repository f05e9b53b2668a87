PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.user
	$(BIN)/torchmes demo --out demo

test: lint
	$(BIN)/torchmes weights
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.developer
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.user: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.developer: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[all,dev]'
	touch $@ $(VENV)/.user
