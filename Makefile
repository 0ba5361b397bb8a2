PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers

.PHONY: demo test lint bench peers clean

.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test]'
	$(BIN)/python -m compileall -q framework ops devices
	touch $@

demo: .venv/installed
	$(BIN)/python examples/train_digits.py

test: .venv/installed
	$(BIN)/python -m pytest

# mypy and import-linter want the three source folders as the one package that they install as.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build/lint
	cp -R framework build/lint/paddle && cp -R ops devices build/lint/paddle/
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p paddle
	cd build/lint && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache --no-logo

$(PEERS)/installed:
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet paddlepaddle==3.3.1 torch==2.13.0 jax 'numpy<2.4'
	touch $@

peers: $(PEERS)/installed

bench: .venv/installed peers
	$(BIN)/python tools/bench/run.py --peers $(PEERS)/bin/python $(ARGS)

clean:
	rm -rf .venv $(PEERS) build *.egg-info
