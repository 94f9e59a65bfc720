"""Runs data-apis/array-api-tests on the binding: `run.py CHECKOUT [pytest's arguments]`.

It fails on any failure that exceptions.txt does not list. `-k test_linalg` runs one file, and `--max-examples N`
replaces the suite's 100.
"""

import os
import random
import sys
import tempfile
from pathlib import Path

import pytest

EXCEPTIONS = Path(__file__).resolve().with_name("exceptions.txt")


class Repeatable:
    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self):
        from hypothesis import HealthCheck, Phase, settings

        # The suite's profile inherits these. Shrinking a failure would compile a program for each of its steps.
        phases = Phase.explicit, Phase.generate
        settings.register_profile("compiled", phases=phases, suppress_health_check=[HealthCheck.too_slow])
        settings.load_profile("compiled")

    def pytest_runtest_setup(self):
        # The special cases pick their example with Python's generator.
        random.seed(0)


def main(checkout="", *arguments):
    suite = Path(checkout).resolve()
    if not checkout or not (suite / "array_api_tests").is_dir():
        sys.exit(f"ARRAY_API_TESTS must be the path of a checkout of data-apis/array-api-tests, got {checkout!r}")
    if not (suite / "array-api/spec").is_dir():
        sys.exit(f"{suite / 'array-api'} must hold data-apis/array-api, the suite's submodule")
    os.environ.update(ARRAY_API_TESTS_MODULE="torchtpu", TORCHTPU_CPU_DEVICES="2")
    options = ["--derandomize", "--disable-deadline", f"--xfails-file={EXCEPTIONS}"]
    with tempfile.TemporaryDirectory() as scratch:
        # Thousands of programs that run once would crowd out the user's own.
        os.environ.setdefault("TORCHTPU_CACHE_DIR", f"{scratch}/programs")
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = f"{scratch}/hypothesis"
        os.chdir(suite)
        return pytest.main(["array_api_tests", "-pno:cacheprovider", "-rfEsX", *options, *arguments], [Repeatable()])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
