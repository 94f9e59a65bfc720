"""C programs, built against an installed prefix and run outside the checkout with no variable that names a plugin."""

import importlib.util
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
DLPACK = Path(importlib.util.find_spec("torch").origin).parent / "include/ATen"


@pytest.fixture
def build(prefix, prefix_env, tmp_path):
    """Builds a file, and returns a function that runs it and returns the CompletedProcess."""

    def build(source, *flags, link=True):
        query = ["pkg-config", "--cflags", *(["--libs"] if link else []), "torchtpu"]
        found = shlex.split(subprocess.check_output(query, env=prefix_env, text=True))
        command = ["cc", *STRICT, source, *flags, *found, f"-Wl,-rpath,{prefix}/lib", "-o", "program"]
        subprocess.run(command, cwd=tmp_path, check=True)

        def run(*arguments, check=True):
            # streams.c needs a cache that is empty.
            env = {
                "TORCHTPU_CACHE_DIR": str(tmp_path / "cache"),
                "TORCHTPU_CPU_DEVICES": "4",
                "TPU_SKIP_MDS_QUERY": "1",
            }
            command = ["./program", *map(str, arguments)]
            done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
            assert done.returncode == 0 or not check, done.stderr
            assert "panicked" not in done.stderr
            return done

        return run

    return build


@pytest.fixture
def build_test(build, tmp_path):
    """The same, with the sanitizers, for a test whose body is given."""

    def build_test(body):
        (tmp_path / "test.c").write_text(f'#include "check.h"\nstatic void test(void) {{\n{body}\n}}\n')
        return build("test.c", *SANITIZERS, f"-I{HERE}", "-DTORCHTPU_INTERNAL")

    return build_test


@pytest.mark.parametrize("name", ["tensors", "streams", "threads", "programs", "graphs", "files", "bundles", "errors"])
def test_under_the_sanitizers(build, name):
    build(HERE / f"{name}.c", *SANITIZERS, "-pthread", f"-isystem{DLPACK}")()


@pytest.mark.parametrize(
    ("body", "complaint"),
    [("torchtpu_tensor_retain(matrix(1, 1));", "live_handles == 0"), ("torchtpu_eager_mode_set(0);", "LeakSanitizer")],
)
def test_a_leak_of_the_librarys_memory_is_noticed(build_test, body, complaint):
    done = build_test(body)(check=False)
    assert done.returncode != 0
    assert complaint in done.stderr


def test_every_function_survives_nulls(prefix, build_test):
    header = re.sub(r"//.*", "", (prefix / "include/torchtpu/torchtpu.h").read_text())
    calls = []
    for result, name, parameters in re.findall(r"^(\w[\w *]*?)(torchtpu_\w+)\(([^)]*)\);", header, re.MULTILINE):
        call = f"{name}({', '.join('0' for parameter in parameters.split(',') if parameter != 'void')})"
        if result != "struct torchtpu_error *":
            calls.append(f"{call};")
        elif "*" in parameters and name != "torchtpu_plugin_load":
            calls.append(f'FAILS({call}, INVALID_ARGUMENT, "is null");')
        else:
            calls.append(f"torchtpu_error_free({call});")
    exports = subprocess.check_output(["nm", "--dynamic", "--defined-only", prefix / "lib/libtorchtpu.so"], text=True)
    assert len(calls) == len(exports.splitlines())
    build_test("\n".join(calls))()


@pytest.mark.parametrize("threads", [("other", "main"), ("main", "other")])
def test_any_thread_may_load_the_library_or_exit_during_a_compile(prefix, build, tmp_path, threads):
    run = build(HERE / "exit.c", "-pthread", "-ldl", link=False)
    for microseconds in range(0, 50_000, 5000):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        done = run(prefix / "lib/libtorchtpu.so.1", *threads, microseconds, check=False)
        assert (done.returncode, done.stdout) == (7, "leaving\n"), done.stderr


def test_a_client_of_the_first_abi_still_runs(build):
    run = build(ROOT / "tests/compatibility/1.0/client.c", *SANITIZERS)
    assert run(ROOT / "tests/export/version1").stdout == "ABI 1.0 is served\n"


def test_by_dlopen_alone(prefix, build, tmp_path):
    run = build(HERE / "dlopen.c", "-ldl", link=False)
    assert "libtorchtpu" not in subprocess.check_output(["readelf", "--dynamic", tmp_path / "program"], text=True)
    assert run(prefix / "lib/libtorchtpu.so.1").stdout == "9 16\n"


def test_the_example_finds_the_nearest_rows(build, tmp_path):
    import torch
    from safetensors.torch import save_file

    table = torch.randn(100, 16, generator=torch.Generator().manual_seed(0)).bfloat16()
    table[0] = 0
    save_file({"table": table}, tmp_path / "weights")
    run = build(ROOT / "examples/c/nearest.c", *SANITIZERS)
    rows, similarities = zip(*map(str.split, run("weights", "table", 42).stdout.splitlines()), strict=True)
    expected = torch.cosine_similarity(table.float(), table[42].float()).topk(5)
    assert list(map(int, rows)) == expected.indices.tolist()
    assert list(map(float, similarities)) == pytest.approx(expected.values.tolist(), abs=1e-5)
    assert "index 100 is out of bounds" in run("weights", "table", 100, check=False).stderr


def test_the_program_in_the_manual(build, tmp_path):
    [source] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL)
    (tmp_path / "main.c").write_text(source)
    assert build("main.c")().stdout == "0.5 1 1.5\n"


def test_the_benchmark_gets_the_right_result(build):
    report = json.loads(build(ROOT / "benches/op_cost.c")(1).stdout)
    assert report["compiles"] == 0
    assert 1 <= report["executions_per_round"] < report["ops_per_round"] / 10
