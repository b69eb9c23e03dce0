# Every target sets up what it needs in .venv. Outside tools install themselves into demac's cache.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint bench docs clean

demo: $(VENV)/.installed
	$(BIN)/demac run examples/fib.c n=20 --on sim:cores=4

# The tests start Python hundreds of times, so they keep its bytecode whatever the environment says.
test: $(VENV)/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadfile

test-slow: $(VENV)/.installed-synthesis
	$(BIN)/pytest -m slow --timeout 3600

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY='cpu scaling'` runs some of its parts.
bench: $(VENV)/.installed-synthesis
	$(BIN)/python -m benchmarks $(ONLY)

docs: $(VENV)/.installed
	$(BIN)/python -m demac_hdl.control.reference > docs/registers.md

clean:
	rm -rf $(VENV) .mypy_cache .ruff_cache .pytest_cache .import_linter_cache

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $(VENV)/.installed $@

$(VENV)/.installed-synthesis: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,learn,synthesis]'
	touch $(VENV)/.installed $(VENV)/.installed-dev $@
