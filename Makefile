# Each target does all its own set-up. It needs Python 3.11 or later, and nothing else.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
BIN := .venv/bin

# Without cached bytecode, every process that a test starts compiles Waypost again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run dev test test-all bench lint frontend install wheel

run: frontend  ## Serve dashboard, API and MCP; pass flags as ARGS="--listen 127.0.0.1:9000"
	$(BIN)/waypost serve $(ARGS)

dev: install  ## The same with hot reload
	$(BIN)/reflex run $(ARGS)

test: frontend  ## The quick tier: every feature on SQLite, and the main browser stories
	@.ci/test-tools quick
	$(BIN)/pytest --numprocesses auto $(ARGS)

test-all: frontend  ## Adds PostgreSQL, S3, packaging, fuzzing and the long tours
	@.ci/test-tools all
	$(BIN)/pytest --numprocesses auto -m '' $(ARGS)

bench: frontend
	$(UV) run --frozen --all-extras --group bench python -m benchmarks $(ARGS)

lint: install
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/pyright
	$(BIN)/lint-imports

frontend: install  ## Builds only when its sources have changed
	$(BIN)/python -m waypost.server.build

wheel: | $(UV)
	$(UV) build --wheel

install: | $(UV)
	$(UV) sync --quiet --frozen --inexact --all-extras --python $(PYTHON)

.tools/uv/bin/uv:
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
