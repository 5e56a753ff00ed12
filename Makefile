PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(abspath $(BIN))/python

.PHONY: demo test lint build bench

demo: build
	$(BIN)/python examples/triage.py

test: lint
	cargo test --locked -p demur-core
	$(BIN)/pytest -q

lint: build
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml demur._core

build: $(VENV)/.ready
	$(BIN)/maturin develop --release --locked

# For example: make bench ARGS="--data FOLDER"
bench: build
	$(BIN)/pip install -q --group bench
	$(BIN)/python benches/speed.py $(ARGS)

$(VENV)/.ready: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --upgrade "pip>=25.1"
	$(BIN)/pip install -q --group dev
	touch $@
