"""The serving benchmark. Its server is also the one that `tests/serving` starts."""
