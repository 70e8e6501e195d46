# uv comes from the PATH or, failing that, from a small environment of its own under .tools/.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
RUN := $(UV) run --frozen

.PHONY: demo test lint bench

demo: | $(UV)
	$(RUN) --no-dev aitkenwatch demo

test: | $(UV)
	$(RUN) pytest -q -n auto --maxprocesses 4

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
