PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench reference

run: .venv/installed
	@test -d ud-data || $(BIN)/udd new --data-dir ud-data
	$(BIN)/udd --data-dir ud-data --console-link

# Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the source again.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	mkdir -p build && $(BIN)/python .ci/payload_types.py >build/payloads.d.ts
	npm run --silent lint

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

reference: .venv/installed
	$(BIN)/python .ci/write_reference.py

node_modules/installed: package.json
	.ci/install-console-tools

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@
