PYTHON ?= python3
BIN := .venv/bin
# One test opens an export with these. They are kept apart, as scikit-learn loads pandas wherever it finds it.
APART := datasets pandas dill multiprocess xxhash

.PHONY: run test lint

run: .venv/.runtime
	$(BIN)/askwell up --demo $(ARGS)

# At the lowest priority, or the other tests would starve a worker that has lowered its own.
# The tests start some 70 processes, and none of them should have to compile the source.
test: .venv/.dev
	$(BIN)/python -m compileall -q app worker
	OMP_NUM_THREADS=1 nice -n 19 $(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip install --constraint constraints.txt --no-deps --upgrade --target .venv/apart $(APART)
	touch $@ .venv/.runtime
