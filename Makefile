PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers
NUMPY1 := build/numpy1

# The oldest and the newest Python that `setup.cfg` admits.
VERSIONS := 3.11 3.14

# The tests that are most likely to tell NumPy 1 from NumPy 2.
NUMPY1_OPS := pow remainder ldexp nextafter random_bits sgn solve slogdet cholesky fft_r2c unique
NUMPY1_TESTS := tests/devices/test_numpy_versions.py tests/framework \
	tests/engine/test_eager.py tests/engine/test_pickling.py tests/tensor/test_random.py \
	tests/tensor/test_subscripts.py tests/tensor/test_tensor.py tests/jit/test_guards.py \
	tests/jit/test_to_static.py tests/amp/test_training.py tests/metric tests/optimizer \
	tests/vision/test_ops.py tests/vision/test_transforms.py \
	$(NUMPY1_OPS:%=tests/conformance/test_table.py::TestTable::test_%_on_cpu)

.PHONY: demo test test-pythons test-numpy1 test-suites lint bench peers cuda-compile cuda-double clean

.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test]'
	$(BIN)/python -m compileall -q framework ops devices
	touch $@

demo: .venv/installed
	$(BIN)/python examples/train_digits.py

test: .venv/installed
	$(BIN)/python -m pytest -n auto --dist worksteal

# A version that is not installed comes from conda-forge.
build/python%/installed: setup.cfg pyproject.toml
	python$* -m venv $(@D) || micromamba create --quiet --yes --prefix $(abspath $(@D)) -c conda-forge python=$* pip
	$(@D)/bin/python -m pip install --quiet --editable . pytest pytest-xdist
	touch $@

# `to_static` reads bytecode and source, which differ between versions.
test-pythons: $(VERSIONS:%=build/python%/installed)
	for version in $(VERSIONS); do build/python$$version/bin/python -m pytest -n auto tests/jit || exit; done

# The model suites need NumPy 1.26, which has no wheels for Python 3.13 or later.
$(NUMPY1)/installed: setup.cfg pyproject.toml
	python3.11 -m venv $(@D) || micromamba create --quiet --yes --prefix $(abspath $(@D)) -c conda-forge python=3.11 pip
	$(@D)/bin/python -m pip install --quiet --editable . numpy==1.26.4 pytest pytest-xdist hypothesis Pillow scikit-learn
	touch $@

test-numpy1: $(NUMPY1)/installed
	$(NUMPY1)/bin/python -m pytest -n auto --dist worksteal $(NUMPY1_TESTS)

$(NUMPY1)/suites: $(NUMPY1)/installed tools/suites/requirements.txt
	$(@D)/bin/python -m pip install --quiet --no-deps --no-compile -r tools/suites/requirements.txt
	touch $@

test-suites: $(NUMPY1)/suites
	$(NUMPY1)/bin/python tools/check_suites.py --quick nlp ocr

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

# OpenVINO and its quantiser, NNCF, get what they need except their telemetry package.
$(PEERS)/engines: $(PEERS)/installed
	$(PEERS)/bin/pip install --quiet onnxruntime==1.32.0 onnxscript==0.7.2 'numpy<2.4' \
		psutil pydot rich scikit-learn
	$(PEERS)/bin/pip install --quiet --no-deps openvino==2026.5.1 nncf==3.5.0
	touch $@

# llama.cpp is compiled here, for this processor. That takes a C++ compiler and some minutes.
$(PEERS)/llama: $(PEERS)/engines
	CMAKE_ARGS='-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF' $(PEERS)/bin/pip install --quiet --no-cache-dir \
		--no-binary llama-cpp-python llama-cpp-python==0.3.38 gguf==0.19.0 'numpy<2.4'
	touch $@

peers: $(PEERS)/llama

bench: .venv/installed peers
	$(BIN)/pip install --quiet matplotlib
	mkdir -p build
	$(BIN)/python tools/bench/run.py --peers $(PEERS)/bin/python --chart build/speed.svg $(ARGS)

build/nvrtc/installed: | .venv/installed
	$(BIN)/pip install --quiet --target build/nvrtc nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96
	touch $@

cuda-compile: .venv/installed build/nvrtc/installed
	$(BIN)/python tools/cuda_compile.py build/nvrtc/nvidia/cu13 $(ARGS)

cuda-double: .venv/installed
	PYTHONPATH=tests/doubles $(BIN)/python tools/op_suite.py gpu --dtypes float32

clean:
	rm -rf .venv $(PEERS) build *.egg-info
