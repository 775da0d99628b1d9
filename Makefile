PYTHON ?= python3
BIN := .venv/bin
# Two tests use these, in processes of their own. They are kept apart, as scikit-learn loads pandas wherever it finds it.
APART := datasets pandas dill multiprocess xxhash

.PHONY: run test lint wheels

run: .venv/.runtime
	$(BIN)/askwell up --demo $(ARGS)

# At the lowest priority, or the other tests would starve a worker that has lowered its own.
# Three at a time keep two cores busy, as many tests wait for a browser or a worker.
# The tests start some 70 processes, and none of them should have to compile the source.
test: .venv/.dev
	$(BIN)/python -m compileall -q app worker migrations
	OMP_NUM_THREADS=1 nice -n 19 $(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheels: | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/python scripts/check_wheels.py

$(BIN)/pip:
	@version=$$($(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])') && \
	grep -q "Python :: $$version\"" pyproject.toml || { \
	  echo "Askwell needs one of these Pythons:" $$(sed -n 's/.*Python :: \(.*\)",/\1/p' pyproject.toml); \
	  echo "Name one that you have, as in: make run PYTHON=python3.13"; exit 1; } >&2
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python scripts/install_cpu_torch.py
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml client/pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python scripts/install_cpu_torch.py
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]' --editable client
	$(BIN)/pip install --constraint constraints.txt --no-deps --upgrade --target .venv/apart $(APART)
	touch $@ .venv/.runtime
