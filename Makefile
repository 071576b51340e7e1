PYTHON ?= python3
BIN := .venv/bin
LLAMA := .venv/llama.cpp/bin/llama-server
UNUSED := /tests?/|/ray/(air|data|llm|rllib|serve|train|tune)/|/transformers/models/(?!auto/|gpt2/|llama/)[^/]+/[^_]

.PHONY: run test test-long lint test-backends lock

run: .venv/installed
	$(BIN)/scriptsim run scenarios/pirate-queen.yaml --replay

# The back ends are tested with all their threads. The rest is quicker in two processes of one thread each.
test: .venv/installed $(LLAMA)
	$(MAKE) --jobs 2 lint test-backends
	OMP_NUM_THREADS=1 $(BIN)/pytest --ignore tests/models --numprocesses 2 --dist worksteal

test-long: .venv/installed $(LLAMA)
	OMP_NUM_THREADS=1 $(BIN)/pytest --long --timeout 0 --numprocesses auto --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-backends: .venv/installed
	$(BIN)/pytest tests/models

# pip would compile on one core. Like pip, this passes over the files of libraries that need a newer Python.
.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -qq -j 0 -x '$(UNUSED)' .venv/lib scriptsim plugins || true
	touch $@

# Without micromamba, the tests look for llama-server on the PATH, and skip what needs it if there is none.
$(LLAMA): | .venv/installed
	if command -v micromamba >/dev/null; then \
	  micromamba create --quiet --yes --prefix $(CURDIR)/.venv/llama.cpp --override-channels --channel conda-forge \
	    "llama.cpp[version='>=9222',build='cpu*']"; \
	fi

# Pins the newest versions that pyproject.toml allows, with the torch named here.
lock:
	$(PYTHON) -m venv --clear .venv-lock
	.venv-lock/bin/pip install --quiet torch==2.13.0 --editable '.[dev]'
	.venv-lock/bin/pip freeze --exclude-editable | grep -viE '^(nvidia-|cuda-|triton)' | sed 's/+cpu$$//' > requirements.lock
	rm -r .venv-lock
