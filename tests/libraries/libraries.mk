# The targets for the libraries that PyTorch users bring. Those that the development environment lacks are in a folder.

LIBRARIES := $(TORCHTPU_BUILD_CACHE)/libraries
LIBRARIES_STAMP := $(LIBRARIES)/installed-$(shell sha256sum tests/libraries/requirements.txt | cut -c-12)
WITH_LIBRARIES := PYTHONPATH="$(LIBRARIES)/site-packages"

$(LIBRARIES_STAMP): | $(DEPENDENCIES_STAMP)
	$(DEPENDENCIES)/bin/python tools/environment.py libraries $@

.PHONY: test-libraries
test-libraries: build $(LIBRARIES_STAMP) ## Compare real work in TRL, Lightning, diffusers and other libraries with the CPU (slow)
	$(WITH_LIBRARIES) $(PY) -m pytest --numprocesses=2 --dist=loadfile tests/libraries $(PYTEST_ARGS)
