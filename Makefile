PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
BIOME := npx --yes @biomejs/biome@2.6.12

.PHONY: install demo lint lint-web format test docs constraints

# With the tools for tests and examples.
install: .venv/.installed

# On Linux, PyPI's torch brings gigabytes of CUDA, which only an NVIDIA GPU can use.
.venv/.runs: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	if [ "$$(uname)" = Linux ] && ! nvidia-smi --list-gpus >/dev/null 2>&1; then \
		$(INSTALL) --no-deps --retries 1 --index-url https://download.pytorch.org/whl/cpu torch \
		|| echo "torch's CPU build is out of reach, so PyPI's is taken."; \
	fi
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q arena
	touch $@

# MOMAland would bring wandb, and write pygame over pygame-ce. Its environments need neither.
.venv/.installed: .venv/.runs
	$(INSTALL) --editable ".[dev]"
	$(INSTALL) --no-deps momaland
	touch $@

demo: .venv/.runs
	$(BIN)/arena serve --demo

lint: install $(if $(ALL),lint-web)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node.js. biome.jsonc says which files it covers.
lint-web:
	$(BIOME) ci --error-on-warnings

format: install
	$(BIN)/ruff format .
	$(BIOME) check --write

test: lint
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --maxprocesses 4 \
		--dist loadgroup --durations 20 $(if $(ALL),,-m "not slow")

# The tables of commands, routes and settings, and that of the games' sizes.
docs: install
	$(BIN)/python scripts/write_references.py
	$(BIN)/python scripts/write_known_spaces.py

# Pins what is installed. Build tags such as +cpu are dropped, so the pins hold on every platform.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
