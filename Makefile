MODELS ?= pocket
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test test-cluster test-slow lint

demo: .venv/installed
	$(BIN)/theatergen tell examples/seaside.txt --models $(MODELS) --home out/home --out out

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test-cluster: .venv/cluster
	OMP_NUM_THREADS=1 $(BIN)/pytest -m cluster

test-slow: .venv/installed
	$(BIN)/pytest -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv/cluster: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,cluster]'
	touch $@
