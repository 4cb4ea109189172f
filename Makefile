# make demo       trains the example, from C++ and from Python
# make test       runs the C++ and the Python tests
# make lint       runs clang-format, clang-tidy, ruff and mypy
# make sanitize   runs the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer
# make tsan       trains on several threads under ThreadSanitizer
# make fuzz       runs libFuzzer on each file reader, for FUZZ_SECONDS
# make wheel      writes the sdist, and a wheel that brings its BLAS along, to $(DIST)
# make docs       writes the manual and the reference of both languages to $(SITE)
# make bench      runs the benchmarks; see benchmarks/README.md
# make gpu-bundle packs the CUDA plugin and its tests for GPU_PYTHON; see docs/gpu.md
# make gpu-check  runs that bundle on a machine with a GPU, logs to GPU_LOGS, and installs nothing
#
# Each of the others installs what it lacks: Debian's packages through apt, and Python's into $(VENV).

BUILD ?= build
VENV ?= .venv
DIST ?= dist
SITE ?= $(BUILD)-docs
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600
GPU_PYTHON ?= 3.12
GPU_BUNDLE ?= gpu-check.tar.gz
GPU_LOGS ?= gpu-check-logs

DEBIAN_PACKAGES := g++ cmake ninja-build ccache pkg-config python3-dev python3-venv \
  libhwy-dev libxtensor-dev libxtensor-blas-dev libopenblas-dev liblapack-dev zlib1g-dev \
  nlohmann-json3-dev libprotozero-dev libdlpack-dev doctest-dev dataset-fashion-mnist graphviz \
  libopenmpi-dev openmpi-bin
PYTHON_PACKAGES := numpy 'pybind11>=3,<4' scikit-build-core pytest hypothesis \
  safetensors tqdm matplotlib graphviz nbclient ipykernel mpi4py scikit-learn \
  pillow tensorboardX einops onnx onnxruntime onnxscript \
  'ruff==0.17.*' 'mypy==2.5.*'

PYTHON := $(abspath $(VENV))/bin/python
RUN_PYTHON := PYTHONPATH=$(abspath $(BUILD))/python $(PYTHON)
CPP_FILES = $(shell find .ci benchmarks examples include python src tests \
  -name '*.cpp' -o -name '*.cu' -o -name '*.h')

# CMake reads this only when it creates a build folder, so an existing one keeps its launcher.
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
export CMAKE_CUDA_COMPILER_LAUNCHER ?= $(CMAKE_CXX_COMPILER_LAUNCHER)
# Lets checkouts in different places share their objects.
export CCACHE_BASEDIR ?= $(CURDIR)
# What ccache needs in order to work with precompiled headers.
export CCACHE_SLOPPINESS ?= pch_defines,time_macros,include_file_mtime,include_file_ctime
export CCACHE_DEPEND ?= 1

.PHONY: all demo test lint sanitize tsan fuzz wheel docs bench gpu-bundle gpu-check \
  configure packages
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD)

demo: configure
	cmake --build $(BUILD) --target fashion_mnist
	$(BUILD)/examples/fashion_mnist
	cmake --build $(BUILD) --target retape_python
	$(RUN_PYTHON) examples/fashion_mnist.py

test: configure
	cmake --build $(BUILD) --target retape_tests retape_python
	ctest --test-dir $(BUILD) --parallel 2 --output-on-failure --no-tests=error
	$(RUN_PYTHON) -m pytest tests/python

lint: configure
	@cmake/install-debian-packages clang-format clang-tidy
	@clang-format --dry-run --Werror $(CPP_FILES)
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	$(PYTHON) .ci/tidy.py $(BUILD)

sanitize: packages
	@cmake/install-debian-packages libdnnl-dev
	cmake -S . -B $(BUILD)-sanitize -G Ninja -DRETAPE_TESTS=ON -DRETAPE_SANITIZE=ON -DRETAPE_ONEDNN=ON \
	  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-Og -g1' -DCMAKE_UNITY_BUILD=ON
	cmake --build $(BUILD)-sanitize --target retape_tests
	ctest --test-dir $(BUILD)-sanitize --parallel 2 --output-on-failure --no-tests=error

tsan: packages
	cmake -S . -B $(BUILD)-tsan -G Ninja -DRETAPE_TESTS=ON -DRETAPE_MPI=OFF -DCMAKE_BUILD_TYPE=Debug \
	  -DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1 -fsanitize=thread -DHWY_COMPILE_ONLY_STATIC'
	cmake --build $(BUILD)-tsan --target retape_thread_tests
	TSAN_OPTIONS=die_after_fork=0 $(BUILD)-tsan/tests/retape_thread_tests

fuzz:
	@cmake/install-debian-packages clang libclang-rt-dev
	$(MAKE) configure
	cmake --build $(BUILD) --target retape_fuzzer
	for reader in safetensors npy idx onnx; do \
	  $(BUILD)/tests/fuzz/retape_fuzz $$reader $(BUILD)/corpus/$$reader -use_value_profile=1 \
	    -print_funcs=0 -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(BUILD)/$$reader- || exit; \
	done

wheel: packages $(VENV)/.installed
	$(PYTHON) -m pip install --quiet --disable-pip-version-check build auditwheel patchelf wheel
	rm -rf $(BUILD)-wheel/dist
	CMAKE_ARGS='$(CMAKE_FLAGS)' $(PYTHON) -m build --no-isolation --sdist --wheel \
	  --config-setting build-dir=$(BUILD)-wheel --outdir $(BUILD)-wheel/dist
	$(PYTHON) python/tools/repair_wheel.py $(BUILD)-wheel/dist/*.whl $(DIST)
	cp $(BUILD)-wheel/dist/*.tar.gz $(DIST)

docs: configure
	@cmake/install-debian-packages doxygen
	$(PYTHON) -m pip install --quiet --disable-pip-version-check sphinx myst-nb furo
	cmake --build $(BUILD) --target retape_python
	rm -rf $(BUILD)/pages && mkdir $(BUILD)/pages && cp -r *.md benchmarks docs examples $(BUILD)/pages
	$(RUN_PYTHON) -m sphinx -q -W -E -c docs/reference -d $(BUILD)/doctrees $(BUILD)/pages $(SITE)
	SITE=$(SITE) doxygen docs/reference/Doxyfile
	@echo Open $(SITE)/index.html

# TORCH_PYTHON and JAX_PYTHON name interpreters that have the peers.
bench: configure
	cmake --build $(BUILD) --target retape_benchmarks retape_python
	$(BUILD)/benchmarks/gemm
	$(BUILD)/benchmarks/precision
	$(BUILD)/benchmarks/tiny_by_hand
	$(BUILD)/benchmarks/gears
	$(BUILD)/benchmarks/latency
	$(BUILD)/benchmarks/planning
	$(if $(TORCH_PYTHON),$(TORCH_PYTHON) benchmarks/overhead.py) $(BUILD)/benchmarks/overhead
	$(RUN_PYTHON) benchmarks/gears.py
	$(RUN_PYTHON) benchmarks/two_processes.py
	$(RUN_PYTHON) benchmarks/scaling.py
	$(RUN_PYTHON) benchmarks/endurance.py
	$(RUN_PYTHON) benchmarks/growth.py
	$(if $(TORCH_PYTHON),$(RUN_PYTHON) benchmarks/generality.py)
	$(foreach script,$(if $(TORCH_PYTHON),ops/measure convolution peak_memory autocast inference), \
	  PYTHONPATH=$(BUILD)/python $(TORCH_PYTHON) benchmarks/$(script).py &&) true
	$(RUN_PYTHON) benchmarks/transforms.py \
	  --engines retape retape-compile $(if $(TORCH_PYTHON),torch) $(if $(JAX_PYTHON),jax)
	$(RUN_PYTHON) benchmarks/measure.py \
	  --engines retape retape-compile $(if $(TORCH_PYTHON),torch) $(if $(JAX_PYTHON),jax)

gpu-bundle: GPU_ENV := $(abspath $(BUILD))-python$(GPU_PYTHON)
gpu-bundle: packages
	test -d $(GPU_ENV) || micromamba create --quiet --yes --prefix $(GPU_ENV) \
	  --channel conda-forge python=$(GPU_PYTHON) pip 'pybind11>=3,<4'
	cmake -S . -B $(BUILD)-gpu -G Ninja -DPython_EXECUTABLE=$(GPU_ENV)/bin/python \
	  -DRETAPE_PYTHON=ON -DRETAPE_TESTS=ON -DRETAPE_CUDA=ON -DRETAPE_MPI=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD)-gpu --target retape_python retape_cuda_mock
	$(GPU_ENV)/bin/python tests/gpu_check/bundle.py $(BUILD)-gpu $(GPU_BUNDLE)

gpu-check:
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && tar -xzf $(GPU_BUNDLE) -C "$$folder" && \
	  python3 "$$folder/gpu-check/check.py" --logs "$(GPU_LOGS)" $(GPU_CHECK_FLAGS)

configure: packages $(VENV)/.installed
	cmake -S . -B $(BUILD) -G Ninja -DPython_EXECUTABLE=$(PYTHON) -DRETAPE_PYTHON=ON \
	  -DRETAPE_TESTS=ON -DRETAPE_EXAMPLES=ON -DRETAPE_BENCHMARKS=ON $(CMAKE_FLAGS)

packages:
	@cmake/install-debian-packages $(DEBIAN_PACKAGES)

$(VENV)/.installed: Makefile | packages
	test -x $(PYTHON) || python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check $(PYTHON_PACKAGES)
	touch $@
