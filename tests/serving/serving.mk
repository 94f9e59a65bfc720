# The serving engines' targets. An engine pins its own torch, so it has an environment of its own.

VLLM_ROOT := $(TORCHTPU_BUILD_CACHE)/vllm
VLLM_STAMP := $(VLLM_ROOT)/installed-$(shell sha256sum tests/serving/vllm.txt | cut -c-12)
# As .venv is to the development environment.
VLLM := build/vllm
VLLM_CHECKOUT := $(VLLM)/made-$(CHECKOUT_ID)

$(VLLM_STAMP): | $(DEPENDENCIES_STAMP)
	$(DEPENDENCIES)/bin/python tools/environment.py engine $@

$(VLLM_CHECKOUT): $(VLLM_STAMP) pyproject.toml tools/environment.py
	@$(VLLM_ROOT)/bin/python tools/environment.py checkout $@

# The first use of its torch builds an adapter for that.
.PHONY: vllm-environment
vllm-environment: build $(VLLM_CHECKOUT)
	@$(VLLM)/bin/python -c 'import torchtpu; torchtpu.register_torch()'

.PHONY: test-vllm
test-vllm: vllm-environment faulty ## Install vLLM, which takes 9 GB, and test its server on the device (slow)
	$(VLLM)/bin/python -m pytest tests/serving $(PYTEST_ARGS)

.PHONY: bench-serving
bench-serving: vllm-environment ## Compare vLLM on the device with transformers on the CPU, and write docs/serving-speed.md (slow)
	$(VLLM)/bin/python -m benches.serving $(BENCH_ARGS)
