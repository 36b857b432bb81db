# Each command first installs whatever it needs and lacks: Debian packages, then Python packages in .venv.
BUILD ?= build
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
CTEST := ctest --output-on-failure --no-tests=error --parallel $(shell nproc)

export CMAKE_GENERATOR := Ninja
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

.PHONY: help demo test test-cpp test-sanitized test-python lint format bench gpu package release clean
.NOTPARALLEL:

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16

demo: package ## Build, and run the main job
	@$(BIN)/python examples/demo.py

test: test-cpp test-sanitized test-python ## Run all three of the following

test-cpp: release ## The C++ tests, on every instruction set that this machine has
	cmake --build $(BUILD)/release
	$(CTEST) --test-dir $(BUILD)/release

test-sanitized: setup-test ## The same under AddressSanitizer and UndefinedBehaviorSanitizer, built without CUDA
	cmake -B $(BUILD)/sanitized -DNEARWISE_TESTS=ON -DNEARWISE_SANITIZE=ON -DNEARWISE_CUDA=OFF \
	  -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_FLAGS_SANITIZED="-O1 -g1" --log-level=WARNING
	cmake --build $(BUILD)/sanitized
	$(CTEST) --test-dir $(BUILD)/sanitized

test-python: setup-test package ## The Python package and the command line, as installed
	NEARWISE_CLI=$(BIN)/nearwise $(BIN)/pytest $(ARGS)

lint: setup-lint release ## clang-format, ruff, mypy and clang-tidy
	PATH="$(BIN):$$PATH" scripts/lint.sh $(BUILD)/release

format: setup-lint ## Rewrite the sources in the project's format
	PATH="$(BIN):$$PATH" scripts/lint.sh --format

bench: setup-bench package ## Time nearwise beside its peers; ARGS="--list" names the workloads
	cmake --build $(BUILD)/release --target ceilings
	$(BIN)/python -m bench --ceilings $(BUILD)/release/bench/ceilings $(ARGS)

gpu: setup-gpu release ## On a machine with a CUDA card: its tests, then its benchmark beside PyTorch
	cmake --build $(BUILD)/release --target nearwise_dense_tests
	PATH="$(BIN):$$PATH" scripts/gpu.sh $(BUILD)/release/tests/nearwise_dense_tests

clean: ## Remove the builds and the virtual environment
	rm -rf $(BUILD) $(VENV)

# The wheel and the C++ tests share one build folder, so the library compiles once, and again only where it changed.
package: setup-demo
	$(BIN)/pip install --no-build-isolation --no-deps --config-settings=build-dir=$(BUILD)/release .

release: setup-test package
	cmake -B $(BUILD)/release -DNEARWISE_TESTS=ON --log-level=WARNING

setup-%:
	@scripts/setup.sh $* $(VENV)
