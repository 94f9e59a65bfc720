# Needs Rust, a C++ compiler and Python 3.11 or later; every target sets up the rest. See docs/install.md.

PROFILE ?= release
PYTHON ?= python3
CARGO ?= cargo
PREFIX ?= /usr/local
LIBTORCH ?= $(SITE)/torch

.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include tools/environment.mk

LIB := bindings/python/torchtpu/lib
SONAME := libtorchtpu.so.1
BUILT := $(CARGO_TARGET_DIR)/$(patsubst dev,debug,$(PROFILE))
BUILD_ADAPTER := $(PY) -m torchtpu._adapter $(LIB)
GENERATE_HEADER := $(CBINDGEN) --quiet --config capi/cbindgen.toml capi | $(PYTHON) tools/header.py
ARCHITECTURES := tests/conformance/test_architectures.py
GOFMT := $$(go env GOROOT)/bin/gofmt

PYTHON_SOURCES = $(shell find $(wildcard bindings/python tools examples benches) -name '*.py')
# The generated header, of which the compatibility tests keep a copy, has cbindgen's format.
C_SOURCES = $(shell find $(wildcard bindings plugins tests examples benches) -type f ! -name torchtpu.h \
	\( -name '*.c' -o -name '*.h' -o -name '*.cpp' -o -name '*.hpp' \))
GO_MODULES := $(dir $(shell find $(wildcard bindings examples tests) -name go.mod))

.PHONY: help
help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' $(MAKEFILE_LIST) | awk -F'|' '{ printf "%-16s%s\n", $$1, $$2 }'

.PHONY: build core adapter
build: core adapter ## Build the core and the adapter for .venv/bin/python (PROFILE=dev builds faster)
	@$(PROVIDE_LIBTPU)

# A rename, so that a running program keeps the library that it has mapped.
place = mkdir -p $(dir $2) && { cmp -s $1 $2 || { cp $1 $(dir $2).$$$$ && mv $(dir $2).$$$$ $2; }; }

core: $(ENVIRONMENT)
	$(CARGO) rustc --package torchtpu --lib --profile $(PROFILE) -- -C link-arg=-Wl,-soname,$(SONAME)
	@$(call place,$(BUILT)/libtorchtpu.so,$(LIB)/$(SONAME))

adapter: $(ENVIRONMENT)
	@$(BUILD_ADAPTER)

# With the core's package, so that cargo picks the same features and shares what it has built.
.PHONY: faulty
faulty: $(ENVIRONMENT) ## Build the fault-injecting plugin, for tests (see plugins/faulty)
	$(CARGO) build --package torchtpu-core --package faulty-pjrt --profile $(PROFILE)
	@$(call place,$(BUILT)/libfaulty_pjrt.so,build/libfaulty_pjrt.so)

.PHONY: demo
demo: build ## Fine-tune a language model on the device "tpu"
	$(PY) examples/demo.py

TITAN := $(TORCHTPU_BUILD_CACHE)/titan
TITAN_STAMP := $(TITAN)/installed-$(shell sha256sum examples/titan/requirements.txt | cut -c-12)

$(TITAN_STAMP): | $(DEPENDENCIES_STAMP)
	$(DEPENDENCIES)/bin/python tools/environment.py example $@

.PHONY: torchtitan
torchtitan: build $(TITAN_STAMP) ## Train TorchTitan's Llama 3 debug model with FSDP on two ranks
	PYTHONPATH="$(TITAN)/site-packages:examples/titan" torchrun --nproc-per-node 2 --master-addr 127.0.0.1 \
		-m torchtitan.train --module recipe --config llama3

TEST_NEEDS := build faulty $(CARGO_C) $(call unless_on_path,cmake pkg-config go)

.PHONY: test test-rust test-python
test: test-rust test-python ## Run the tests (or one of test-rust, test-python; PYTEST_ARGS picks among the latter)

test-rust: $(ENVIRONMENT)
	TORCHTPU_TEST_SITE=$(SITE) $(CARGO) test --workspace

test-python: $(TEST_NEEDS)
	$(PY) -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder $(PYTEST_ARGS)

# The sweep's own status is ignored: the report names the same failures, and must be written anyway.
.PHONY: conformance
conformance: build ## Compare every op, module and optimizer with the CPU, and write docs/ops.md (slow)
	-$(PY) tests/conformance --fresh
	$(PY) tests/conformance --report docs/ops.md
	$(PY) -m pytest -m 'not libtpu' $(ARCHITECTURES)

# As there, the report must be written whatever fails.
.PHONY: test-models
test-models: build ## Compare architectures of transformers and timm with the CPU, and write docs/models.md (slow)
	-$(PY) tests/zoo --fresh
	$(PY) tests/zoo --report docs/models.md

.PHONY: test-slow
test-slow: $(TEST_NEEDS) ## Run the tests that are too long for make test (slow)
	$(PY) -m pytest -m slow --ignore=$(ARCHITECTURES) $(PYTEST_ARGS)

NO_LIBTPU := make test-libtpu needs libtpu, which is not installed: \
	run `make build && .venv/bin/pip install "torchtpu[tpu]"`, or set TPU_LIBRARY_PATH to a libtpu.so

# Checked first, since building what the tests need takes minutes.
.PHONY: has-libtpu
has-libtpu:
	$(if $(LIBTPU),,$(error $(NO_LIBTPU)))
	@test -f "$$TPU_LIBRARY_PATH" || { echo 'TPU_LIBRARY_PATH is not a file: set it to a libtpu.so, or unset it' >&2; exit 1; }

.PHONY: test-libtpu
has-libtpu test-libtpu: override export TPU_LIBRARY_PATH := $(if $(filter /%,$(firstword $(LIBTPU))),,$(CURDIR)/)$(LIBTPU)
test-libtpu: has-libtpu $(TEST_NEEDS) ## Run the tests that need libtpu, with the one that is installed (slow)
	TORCHTPU_TEST_SITE=$(SITE) $(CARGO) test --package torchtpu-core --features test-libtpu compile::target
	$(PY) -m pytest -m libtpu $(PYTEST_ARGS)
	$(if $(PYTEST_ARGS),,$(PY) tests/conformance --checks=v6e,v5e,v5p,tpu7x)

FUZZ_TARGETS ?= op_call geometry cache_entry manifest bundle weights
FUZZ_SECONDS ?= 600

.PHONY: fuzz
fuzz: $(addprefix fuzz-,$(FUZZ_TARGETS)) ## Fuzz each of FUZZ_TARGETS for FUZZ_SECONDS, 600 by default (slow; see docs/limits.md)

include fuzz/fuzz.mk
include tests/libraries/libraries.mk
include tests/array_api/array_api.mk
include tests/portable/portable.mk
include tests/serving/serving.mk

.PHONY: soak
soak: build ## Train for 100,000 steps, and fail unless memory, handles and threads stay flat (slow)
	$(PY) tests/soak $(SOAK_ARGS)

.PHONY: test-remote
test-remote: $(TEST_NEEDS) ## Run the pitfall, training and binding tests on the fault-injecting plugin, and fail each of its calls (slow)
	$(PY) -m pytest -p remote tests/models/test_training.py tests/torch/test_pitfalls.py tests/python tests/cpp \
		tests/go tests/c/test_against_torch.py tests/c/test_programs.py::test_under_the_sanitizers $(PYTEST_ARGS)
	$(PY) -m pytest -m slow tests/faults/test_sweep.py

.PHONY: test-rehearsal
test-rehearsal: $(TEST_NEEDS) ## Run the conformance sweep and the architectures on that plugin's TPU profile (slow)
	$(PY) tests/conformance --rehearse --fresh
	$(PY) -m pytest -p conformance.rehearsal -m 'not libtpu' $(ARCHITECTURES) $(PYTEST_ARGS)

.PHONY: bench
bench: build faulty ## Compare speed and memory with other backends, and write docs/performance.md (slow; see BENCH_ARGS there)
	$(PY) -m benches --profile=$(PROFILE) $(BENCH_ARGS)

.PHONY: bench-scaling
bench-scaling: build ## Print what a rank's collectives cost its host in worlds of 4 to 8,192 ranks
	$(PY) -m benches.scaling

.PHONY: test-packaging
test-packaging: wheel ## Install the wheel and the last commit into new environments, and try them (slow)
	$(PY) -m pytest -m packaging tests/packaging $(PYTEST_ARGS)

.PHONY: wheel
wheel: $(ENVIRONMENT) ## Build a wheel in dist/
	rm -f dist/torchtpu-*.whl
	TORCHTPU_BUILD_PROFILE=$(PROFILE) $(PY) -m build --wheel --no-isolation

# cargo-c has its own cargo inside; in one folder the two would keep rebuilding each other's products.
.PHONY: install
install: $(ENVIRONMENT) $(CARGO_C) ## Install the libraries and headers under PREFIX (and DESTDIR)
	CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/cargo-c $(PY) tools/install.py --prefix="$(PREFIX)" --destdir="$(DESTDIR)" \
		--libtorch="$(LIBTORCH)" --cargo-c="$(CARGO_C)" --profile=$(PROFILE)

.PHONY: header
header: $(CBINDGEN) ## Regenerate headers/torchtpu.h from capi/
	text=$$($(GENERATE_HEADER)) && printf '%s\n' "$$text" > headers/torchtpu.h

.PHONY: wrappers
wrappers: core $(call unless_on_path,go) ## Regenerate the bindings' op wrappers from the table, and Python's raw layer
	$(PY) -m tools.wrappers

.PHONY: pins
pins: build ## Record what has been added to the public interfaces (see docs/compatibility.md)
	$(PY) -m tests.compatibility.pinning

.PHONY: lint lint-rust lint-header lint-wrappers lint-python lint-cpp lint-go
lint: lint-rust lint-header lint-wrappers lint-python lint-cpp lint-go ## Check everything (or one of lint-rust, -header, -wrappers, -python, -cpp, -go)

lint-rust: $(ENVIRONMENT)
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --features torchtpu-core/test-libtpu -- -D warnings

lint-header: $(CBINDGEN)
	$(GENERATE_HEADER) | diff -u headers/torchtpu.h - || { echo 'headers/torchtpu.h is stale: run make header'; exit 1; }

lint-wrappers: core $(call unless_on_path,go)
	$(PY) -m tools.wrappers --check

lint-python: $(ENVIRONMENT)
	ruff check
	ruff format --check
	@echo mypy
	@$(PY) -m mypy --cache-dir $(TORCHTPU_BUILD_CACHE)/mypy $(PYTHON_SOURCES)

lint-cpp: $(ENVIRONMENT)
	@echo clang-format --dry-run --Werror
	@clang-format --dry-run --Werror $(C_SOURCES) </dev/null
	$(BUILD_ADAPTER) --deny-warnings

# go vet needs only the header, so nothing is installed and pkg-config is not asked.
lint-go: $(ENVIRONMENT) $(if $(GO_MODULES),$(call unless_on_path,go))
	@mkdir -p .venv/include && ln -sfn "$(CURDIR)/headers" .venv/include/torchtpu
	@set -e; for module in $(GO_MODULES); do \
		echo "gofmt and go vet in $$module"; \
		unformatted=$$($(GOFMT) -d $$module); test -z "$$unformatted" || { echo "$$unformatted"; exit 1; }; \
		PKG_CONFIG=true CPATH="$(CURDIR)/.venv/include" go -C $$module vet -tags libtpu ./...; \
	done

.PHONY: format
format: $(ENVIRONMENT) $(if $(GO_MODULES),$(call unless_on_path,go)) ## Format every language
	$(CARGO) fmt --all
	ruff check --quiet --select I --fix
	ruff format
	@clang-format -i $(C_SOURCES)
	$(if $(GO_MODULES),$(GOFMT) -w $(GO_MODULES))

.PHONY: clean
clean: ## Remove what was built for this checkout; shared downloads stay
	rm -rf .venv build dist $(LIB) $(OWN_TARGET_DIR)
