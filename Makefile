# uv comes from the PATH or, failing that, from a small environment of its own under .tools/.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
RUN := $(UV) run --frozen
FRAMEWORKS ?= build/frameworks

.PHONY: demo test test-frameworks lint bench

demo: | $(UV)
	$(RUN) --no-dev aitkenwatch demo

test: | $(UV)
	$(RUN) pytest -q -n auto --maxprocesses 4

# The frameworks that are too large for every change to wait for get an environment of their own.
test-frameworks: $(FRAMEWORKS)/installed
	$(FRAMEWORKS)/bin/python -m pytest -q -n 3 tests/frameworks

# pip installs PyTorch, so that its settings can choose the build: the tests need no GPU, and a CUDA build is gigabytes.
$(FRAMEWORKS)/installed: tests/frameworks/requirements.txt pyproject.toml | $(UV)
	$(PYTHON) -m venv $(FRAMEWORKS)
	$(FRAMEWORKS)/bin/pip install --quiet --constraint $< torch
	$(UV) pip install --quiet --python $(FRAMEWORKS)/bin/python --editable '.[ray]' --requirement $<
	touch $@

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
