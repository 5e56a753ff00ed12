PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
OLDEST := target/oldest
FUZZ_SECONDS ?= 180
export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(abspath $(BIN))/python

.PHONY: demo docs test lint build bench dist check-dist test-oldest fuzz

demo: build
	$(BIN)/python examples/triage.py

# The site lands in out/docs. Any warning fails the build, a broken link or anchor included.
docs: build
	rm -rf out/docs docs/generated
	$(BIN)/python -m sphinx -q -W docs out/docs

test: lint docs
	cargo test --locked -p demur-core
	$(BIN)/pytest -q

lint: build
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir target -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml demur._core

build: $(VENV)/.ready
	$(BIN)/maturin develop --release --locked

# For example: make bench ARGS="--data FOLDER"
bench: build
	$(BIN)/pip install -q --group bench
	$(BIN)/python benches/speed.py $(ARGS)

# The wheel is built from the sdist, which proves that the sdist is whole.
dist: $(VENV)/.ready
	$(BIN)/pip install -q --group dist
	rm -rf dist
	PATH="$(abspath $(BIN)):$$PATH" maturin build --release --locked --sdist --out dist \
		--zig --compatibility manylinux2014 $(ARGS)

check-dist:
	$(PYTHON) scripts/check_dist.py dist/*.whl

test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install -q --upgrade "pip>=25.1"
	PYO3_PYTHON=$(abspath $(OLDEST))/bin/python $(OLDEST)/bin/pip install -q --group oldest .
	$(OLDEST)/bin/pytest -q -m "not stored_pickles"

# Needs cargo-fuzz and a nightly toolchain.
fuzz: build
	$(BIN)/pip install -q --group fuzz
	cargo +nightly fuzz run entry_points -- -max_total_time=$(FUZZ_SECONDS) \
		-timeout=30 -len_control=0 -max_len=256
	mkdir -p fuzz/corpus/load_model fuzz/artifacts/load_model
	$(BIN)/python fuzz/load_model.py fuzz/corpus/load_model -max_total_time=$(FUZZ_SECONDS) \
		-timeout=30 -len_control=0 -max_len=64 -artifact_prefix=fuzz/artifacts/load_model/

$(VENV)/.ready: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --upgrade "pip>=25.1"
	$(BIN)/pip install -q --group dev
	touch $@
