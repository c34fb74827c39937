# Each target does all its own set-up. It needs Python 3.11 or later, and nothing else.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
BIN := .venv/bin

# Without cached bytecode, every process that a test starts compiles Waypost again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run dev test test-all bench lint frontend browser install wheel

run: frontend  ## Serve dashboard, API and MCP; pass flags as ARGS="--listen 127.0.0.1:9000"
	$(BIN)/waypost serve $(ARGS)

dev: install  ## The same with hot reload
	$(BIN)/reflex run $(ARGS)

test: frontend browser  ## The quick tier
	$(BIN)/pytest --numprocesses auto $(ARGS)

test-all: frontend browser  ## Adds PostgreSQL, S3, packaging, fuzzing and the long tours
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

# Chromium from PATH, else from Debian's packages, else Playwright's own.
browser: install
	@command -v chromium >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
			&& DEBIAN_FRONTEND=noninteractive apt-get install -qq chromium && chromium --version; } \
		|| $(BIN)/playwright install chromium

wheel: | $(UV)
	$(UV) build --wheel

install: | $(UV)
	$(UV) sync --quiet --frozen --inexact --all-extras --python $(PYTHON)

.tools/uv/bin/uv:
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
