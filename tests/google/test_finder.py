"""Who answers `import torch_tpu`."""

import pytest

ORIGIN = "import importlib.util; print(importlib.util.find_spec('torch_tpu').origin)"

PLACES = {
    "first_on_the_path": "sys.path.insert(0, 'site')",
    "last_on_the_path": "sys.path.append('site')",
    "editable": """sys.meta_path.append(types.SimpleNamespace(
        find_spec=lambda name, *_: importlib.machinery.PathFinder.find_spec(name, ['site'])))""",
}


@pytest.fixture
def installed(tmp_path):
    """A stand-in for Google's package."""
    folder = tmp_path / "site/torch_tpu"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text("IS_GOOGLES = True\n")
    return folder


def test_it_is_found_with_nothing_imported(run_python):
    done = run_python(f"{ORIGIN}; import sys; print(sys.modules.keys() & {{'torch', 'torchtpu', 'typing'}})")
    assert done.stdout.endswith("/torchtpu/_torch_tpu.py\nset()\n")
    assert done.stderr == ""


@pytest.mark.parametrize("place", PLACES)
def test_an_installed_package_wins_and_is_left_alone(run_python, installed, place):
    code = f"""import importlib.machinery, sys, types; {PLACES[place]}; {ORIGIN}
import torch_tpu
print([name for name in vars(torch_tpu) if "__" not in name], importlib.util.find_spec("torch_tpu.api"))
"""
    done = run_python(code, {"PYTHONDONTWRITEBYTECODE": "1"})
    assert done.stdout == f"{installed}/__init__.py\n['IS_GOOGLES'] None\n"
    assert [path.name for path in installed.iterdir()] == ["__init__.py"]


@pytest.mark.slow
def test_the_device_does_not_use_an_installed_package(run_python, installed):
    code = """
        import sys, torch
        from torch.tpu import distributed, pallas, profiler

        op = pallas.jax_op("tests::double", lambda x: 2 * x)
        print(op(torch.ones(2, device="tpu")).tolist(), "torch_tpu" in sys.modules)
        import torch_tpu
        print(torch_tpu.IS_GOOGLES)
    """
    assert run_python(code, {"PYTHONPATH": installed.parent}).stdout == "[2.0, 2.0] False\nTrue\n"


@pytest.mark.slow
@pytest.mark.parametrize("load", ["torch_tpu._loader.load()", "torch_tpu.api.tpu_device()"])
def test_with_autoloading_off_the_script_loads_the_device(run_python, load):
    code = f"""
        import sys, torch_tpu, torch
        print(hasattr(torch, "tpu"), sys.modules.keys() & {{"jax", "torch._dynamo"}})
        {load}
        print(torch.ones(2, device="tpu").sum().item())
    """
    assert run_python(code, {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}).stdout == "False set()\n2.0\n"


@pytest.mark.slow
def test_beside_a_gpu_the_import_fails_and_leaves_the_gpu_its_place(run_python):
    code = """
        from torchtpu import _autoload

        _autoload._machine_has_other_accelerator = lambda: True
        import torch
        try:
            import torch_tpu
        except ImportError as error:
            print(hasattr(torch, "tpu"), error)
        _autoload.register_torch()
        from torch_tpu import api
        print(api.tpu_device())
    """
    first, second = run_python(code, {"TORCHTPU_PLUGIN": None}).stdout.splitlines()
    assert first.startswith('False torch_tpu needs the device "tpu"')
    assert second == "tpu"
