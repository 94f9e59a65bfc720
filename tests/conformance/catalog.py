"""The entries of PyTorch's test databases, and the jobs that the whole sweep makes of them."""

import dataclasses
import random
import re
from collections.abc import Callable

import torch
from conformance import large
from conformance.cases import foreach_cases, higher_order_cases, module_cases, op_cases, optimizer_cases
from conformance.compare import Tolerance
from conformance.results import Job

MAIN_DTYPES = ("float32", "bfloat16", "float16", "int64", "bool")
TOPOLOGIES = {"v6e": "v6e:2x2", "v5e": "v5e:2x2", "v5p": "v5p:2x2x1", "tpu7x": "tpu7x:2x2x1"}
TARGET_DTYPES = ("float32", "bfloat16", "int64")
SAMPLED_TARGETS = ("v5e", "v5p", "tpu7x")
SAMPLED_TARGET_JOBS = 60

ALL = float("inf")
# For each check, how many samples the sweep runs in each dtype; "*" is every other dtype.
SWEEP = {
    "values": dict.fromkeys(MAIN_DTYPES, ALL) | {"*": 2},
    "grad": {"float32": ALL, "bfloat16": 2, "float16": 2, "complex64": 2},
    "strided": {"float32": 3, "int64": 2},
    "extremes": {"float32": 2},
    "inplace": {"float32": 3, "int64": 2},
    "out": {"float32": 3, "int64": 3},
    "errors": {"float32": ALL},
    "large": {"*": ALL},
    # Outside the sweep: tests/compile runs a slice of them.
    "compiled": {},
    "compiled-grad": {},
    # Outside it too: `make test-libtpu` runs them.
    **{target: dict.fromkeys(TARGET_DTYPES, 2) for target in TOPOLOGIES},
}
# Where the entries whose names begin so differ from that.
SWEEP_OF = {
    "_foreach_": {"inplace": SWEEP["values"]},
    "hop.": {"compiled": {"float32": ALL}, "compiled-grad": {"float32": ALL}},
}

# PyTorch's tests that compare one device with another. An override that names no test holds for them too.
ACROSS_DEVICES = {
    ("TestCommon", "test_compare_cpu"),
    ("TestConsistency", "test_output_match"),
    ("TestModule", "test_cpu_gpu_parity"),
    ("TestOptimRenewed", "test_mixed_device_dtype"),
    ("TestOptimRenewed", "test_state_dict_cross_device"),
}
FOR_CHECK = {
    "grad": {("TestConsistency", "test_output_grad_match")},
    "strided": {("TestCommon", "test_noncontiguous_samples")},
}
# On the CPU these read the storage with no regard to the input's strides, so other strides make another call.
IGNORE_STRIDES = re.compile(r"as_strided.*|.*_flash_attention_for_cpu")
# Where NaN and infinity spread in a factorization or a Fourier transform depends on the algorithm.
NEEDS_FINITE = re.compile(
    r"linalg\.(?!vector_norm|cross|diagonal|vecdot|multi_dot|vander).*|fft\..*|i?stft|.*(svd|lowrank|cholesky|inverse|qr).*"
    r"|lu.*|logdet|matrix_exp|triangular_solve|norm"
)


@dataclasses.dataclass
class Entry:
    name: str
    kind: str
    info: object
    make_cases: Callable
    dtypes: dict
    """For each check that applies, the names of the dtypes that the CPU takes."""

    def cases(self, dtype, check):
        return self.make_cases(self.info, getattr(torch, dtype), check)

    @property
    def is_elementwise(self):
        return type(self.info).__name__ in ("UnaryUfuncInfo", "BinaryUfuncInfo")

    def tolerance(self, dtype, check):
        dtype, tests, tolerance = (
            getattr(torch, dtype),
            ACROSS_DEVICES | FOR_CHECK.get(check.removeprefix("compiled-"), set()),
            Tolerance(),
        )
        for item in self.info.decorators:
            if hasattr(item, "cls_name") and not _applies(item, tests, dtype):
                continue
            for decorator in getattr(item, "decorators", [item]):
                kind = type(decorator).__name__
                if kind == "toleranceOverride" and dtype in decorator.d:
                    tolerance |= Tolerance(decorator.d[dtype].rtol, decorator.d[dtype].atol)
                elif kind == "precisionOverride" and dtype in decorator.d:
                    tolerance |= Tolerance(atol=decorator.d[dtype])
        return tolerance


def _applies(item, tests, dtype):
    """Whether PyTorch applies a DecorateInfo to one of `tests`, on the CPU or on CUDA."""
    devices = [item.device_type] if isinstance(item.device_type, str | None) else item.device_type
    return (
        any(item.cls_name in (None, cls) and item.test_name in (None, test) for cls, test in tests)
        and (item.dtypes is None or dtype in item.dtypes)
        and not {None, "cpu", "cuda"}.isdisjoint(devices)
        # A function here takes the parameters of a test of PyTorch's, which no job has.
        and not callable(item.active_if)
        and item.active_if
    )


def _names(dtypes):
    return sorted(str(dtype).removeprefix("torch.") for dtype in dtypes)


def op_entry(op):
    dtypes = _names(op.supported_dtypes("cpu"))
    checks = dict.fromkeys(["values", *TOPOLOGIES], dtypes)
    checks["grad"] = [name for name in _names(op.supported_backward_dtypes("cpu")) if name in dtypes]
    checks |= {"compiled": dtypes, "compiled-grad": checks["grad"]}
    checks["strided"] = [] if IGNORE_STRIDES.fullmatch(op.name) else dtypes
    checks["extremes"] = [] if NEEDS_FINITE.fullmatch(op.name) else dtypes
    checks["inplace"] = dtypes if op.inplace_variant else []
    checks["out"] = dtypes if op.supports_out else []
    # An error input has dtypes of its own, so one job runs them all.
    checks["errors"] = ["float32"] if op.error_inputs_func and dtypes else []
    return Entry(op.full_name, "op", op, op_cases, checks)


def _listed_entry(name, kind, op, make_cases, checks):
    """An entry of one of the lesser lists. They have no `out=` forms, and no bad inputs."""
    # Some higher-order ops are listed for CUDA alone, and run on the CPU too.
    dtypes = _names(op.supported_dtypes("cpu") or op.supported_dtypes("cuda"))
    inexact = [name for name in dtypes if "float" in name or "complex" in name]
    checks = {check: inexact if check.endswith("grad") else dtypes for check in ["values", "grad", *checks]}
    return Entry(name, kind, op, make_cases, checks | {"inplace": dtypes if op.inplace_variant else []})


def _listed_entries():
    from torch.testing._internal.autograd_function_db import NumpyExp_, autograd_function_db
    from torch.testing._internal.common_methods_invocations import foreach_op_db
    from torch.testing._internal.hop_db import hop_db

    # The list defines an op of its own, and gives each device that it knows this kernel.
    torch.library.impl("testlib::mutating_custom_op", "PrivateUse1", _mutating_custom_op)
    # It writes through `x.cpu().numpy()`, which on any other device is a copy.
    write_on_host = NumpyExp_.forward
    NumpyExp_.forward = staticmethod(lambda x: x.copy_(write_on_host(x.cpu())))
    for op in foreach_op_db:
        yield _listed_entry(op.name, "foreach", op, foreach_cases, ["strided"])
    for op in autograd_function_db:
        name = f"autograd.{op.name.removesuffix('AutogradFunction')}"
        yield _listed_entry(name, "autograd", op, op_cases, ["strided"])
    for op in hop_db:
        yield _listed_entry(f"hop.{op.full_name}", "hop", op, higher_order_cases, ["compiled", "compiled-grad"])


def _mutating_custom_op(x, z):
    return x.add_(5).clone(), z.add_(5).clone(), x + z


def _module_entry(info):
    checks = dict.fromkeys(["values", "grad", "strided", *TOPOLOGIES], _names(info.supported_dtypes("cpu")))
    checks["errors"] = ["float32"] if info.module_error_inputs_func else []
    return Entry(info.name, "module", info, module_cases, checks)


def _optimizer_entry(info):
    dtypes = ["float32", "float64"] + ["complex64"] * (info.supports_complex and not info.step_requires_closure)
    checks = dict.fromkeys(["values", *TOPOLOGIES], dtypes)
    return Entry(f"optim.{info.name}", "optimizer", info, optimizer_cases, checks)


def load():
    """Every entry, by name. Importing the databases is slow and freezes torch.backends' flags for the process."""
    from torch.nn.modules import linear_cross_entropy_options as chunking
    from torch.testing._internal import common_methods_invocations as ops
    from torch.testing._internal.common_modules import module_db
    from torch.testing._internal.common_optimizers import optim_db

    # The original hides that a call drew random numbers, by restoring the generators.
    ops.wrapper_set_seed = lambda function, *args, **kwargs: function(*args, **kwargs)
    # linear_cross_entropy picks its precision by the device's name. The CPU must compute what the device is asked to.
    chunking._auto_acc_policy = lambda *_: "compact"
    entries = [*map(op_entry, ops.op_db), *map(_module_entry, module_db), *map(_optimizer_entry, optim_db)]
    entries += _listed_entries()
    entries += [
        Entry(f"large.{info.name}", "large", info, large.cases, {"large": info.dtypes}) for info in large.ENTRIES
    ]
    by_name = {entry.name: entry for entry in entries}
    assert len(by_name) == len(entries), "two entries have one name"
    return by_name


def possible_jobs(entries):
    return [
        Job(entry.name, dtype, check)
        for entry in entries.values()
        for check in SWEEP
        for dtype in entry.dtypes.get(check, [])
    ]


def planned_samples(job):
    own = next((checks for prefix, checks in SWEEP_OF.items() if job.entry.startswith(prefix)), {})
    samples = own.get(job.check, SWEEP[job.check])
    return samples.get(job.dtype) or samples.get("*", 0)


def plan(entries):
    """The jobs of the whole sweep, none of which needs libtpu."""
    return [job for job in possible_jobs(entries) if planned_samples(job) and job.check not in TOPOLOGIES]


def target_plan(entries):
    """The jobs whose programs libtpu compiles."""
    jobs = [job for job in possible_jobs(entries) if planned_samples(job) and job.check in TOPOLOGIES]
    sampled = set()
    for target in SAMPLED_TARGETS:
        sampled.update(random.Random(target).sample([job for job in jobs if job.check == target], SAMPLED_TARGET_JOBS))
    return [job for job in jobs if job.check not in SAMPLED_TARGETS or job in sampled]
