PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo lint test docs constraints

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q arena
	touch $@

demo: install
	$(BIN)/arena serve --demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup \
		$(if $(ALL),,-m "not slow")

# The tables of commands, routes and settings, and that of the games' sizes.
docs: install
	$(BIN)/python scripts/write_references.py
	$(BIN)/python scripts/write_known_spaces.py

# Pins what is installed. Build tags such as +cpu are dropped, so the pins hold on every platform.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
