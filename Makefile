# uv comes from the PATH or, failing that, from a small environment of its own under .tools/.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
RUN := $(UV) run --frozen

.PHONY: demo test test-frameworks lint bench

demo: | $(UV)
	$(RUN) --no-dev aitkenwatch demo

test: | $(UV)
	$(RUN) pytest -q -n auto --maxprocesses 4

# The frameworks that are too large for every change to wait for get an environment of their own.
test-frameworks: | $(UV)
	UV_PROJECT_ENVIRONMENT=build/frameworks $(RUN) --no-dev --group frameworks pytest -q tests/frameworks

lint: | $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

bench: | $(UV)
	$(RUN) --group bench python -m benchmarks.run build/bench

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
