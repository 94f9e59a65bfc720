# The array API standard's own test suite, of which the user brings a checkout.

.PHONY: test-array-api
test-array-api: build $(LIBRARIES_STAMP) ## Run data-apis/array-api-tests, checked out at ARRAY_API_TESTS, on the Python binding (slow)
	$(WITH_LIBRARIES) $(PY) tests/array_api/run.py "$(ARRAY_API_TESTS)" $(PYTEST_ARGS)
