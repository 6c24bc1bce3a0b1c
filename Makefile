PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-arm test-windows

demo: .venv/installed
	$(BIN)/sengi demo

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q src  # or, where Python writes no bytecode, every process of the tests compiles it
	$(BIN)/pytest -n auto

# Under emulation. TESTS, if it is set, holds the arguments for pytest.
test-arm test-windows: test-%: $(BIN)/pip
	PYTHON=$(BIN)/python scripts/machines/$*.sh $(TESTS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# A dependency group of pyproject.toml, with every extra.
.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable ".[casadi,dask,fmu,gymnasium,onnx]" --group $*
	touch $@
