"""The harness itself: each planted fault must get its outcome, and each right answer must pass."""

import os
import signal
from types import SimpleNamespace

import pytest
import torch
from conformance import catalog, exceptions, pool, report, runner
from conformance.exceptions import Allowance
from conformance.placement import Placement
from conformance.results import Job, Result


def sample(x, *args, **kwargs):
    return SimpleNamespace(
        input=x, args=args, kwargs=kwargs, broadcasts_input=False, output_process_fn_grad=lambda y: y
    )


def run(on_cpu, on_tpu, *, check="values", name="planted", values=(1.0, 2, 2, 4), args=(), allowances=(), limit=2):
    """Runs an entry of two samples that is one function on the CPU and another on the device."""

    def function(x, *args, **kwargs):
        return (on_cpu if x.is_cpu else on_tpu)(x, *args, **kwargs)

    def samples(op, device, dtype, requires_grad):
        return [sample(torch.tensor(values, requires_grad=requires_grad), *args) for _ in range(2)]

    def errors(op, device):
        return [SimpleNamespace(sample_input=sample(torch.ones(2)), error_type=IndexError, error_regex="out of bounds")]

    op = SimpleNamespace(name=name, op=function, inplace_variant=function, decorators=())
    op.sample_inputs_func, op.error_inputs_func = samples, errors
    entry = catalog.Entry(name, "op", op, catalog.op_cases, {})
    return runner.run(entry, Job(name, "float32", check), device="tpu", limit=limit, allowances=allowances, batch=4)


def twice(x, **kwargs):
    return torch.mul(x, 2, **kwargs)


def broken(x):
    raise RuntimeError("planted")


def changes_its_input(x):
    y = x * 2
    x.add_(1)
    return y


@pytest.mark.parametrize("check", ["values", "grad", "strided", "extremes", "out"])
def test_a_right_op_passes(check):
    result = run(twice, twice, check=check)
    assert (result.outcome, result.samples, result.failures) == ("pass", 2, [])


@pytest.mark.parametrize(
    ("check", "on_cpu", "on_tpu", "outcome", "cause"),
    [
        ("values", twice, lambda x: x * 2.001, "wrong", "differs in 4 of 4"),
        ("values", twice, lambda x: x * torch.nan, "wrong", "it is nan"),
        ("values", twice, lambda x: twice(x).double(), "wrong", "is torch.float64"),
        ("values", twice, lambda x: twice(x)[None], "wrong", "[1, 4]"),
        ("values", twice, lambda x: twice(x).cpu(), "wrong", "is on cpu"),
        ("values", twice, changes_its_input, "wrong", "was changed"),
        ("values", torch.clone, lambda x: x, "wrong", "views of argument storages"),
        ("values", twice, broken, "raises", "planted"),
        ("grad", twice, lambda x: x + x.detach(), "wrong", "differs"),
        ("strided", twice, lambda x: twice(x.as_strided([4], [1])), "wrong", "differs"),
        ("extremes", twice, lambda x: twice(x).nan_to_num(), "wrong", "differs in 2 of 4"),
        ("inplace", lambda x: x.mul_(2), twice, "wrong", "views of argument storages"),
        ("out", twice, lambda x, out: out.resize_(4).fill_(3), "wrong", "differs"),
        ("errors", lambda x: x[2], twice, "accepts", "did not raise"),
    ],
)
def test_a_fault_is_found(check, on_cpu, on_tpu, outcome, cause):
    result = run(on_cpu, on_tpu, check=check)
    assert result.outcome == outcome
    assert cause in result.failures[0][2]


def test_a_fallback_is_not_a_pass(monkeypatch):
    monkeypatch.setenv("TORCHTPU_FALLBACK", "allow")
    with torch.library._scoped_library("conformance", "DEF") as library:
        library.define("twice(Tensor x) -> Tensor")
        library.impl("twice", twice, "CPU")
        result = run(twice, torch.ops.conformance.twice)
    assert (result.outcome, result.fallbacks) == ("fallback", ["conformance::twice"])


def test_another_error_passes_and_is_counted_apart():
    same, other = (run(lambda x: x[2], on_tpu, check="errors") for on_tpu in (lambda x: x[2], broken))
    assert (same.outcome, same.same_type, same.same_message) == ("pass", 1, 1)
    assert (other.outcome, other.same_type, other.same_message) == ("pass", 0, 0)


def test_what_the_cpu_cannot_run_counts_for_nothing():
    result = run(broken, twice)
    assert (result.outcome, result.dropped) == ("none", 2)


def test_a_run_of_fewer_samples_is_not_complete():
    assert [run(twice, twice, limit=limit).complete for limit in (1, 2)] == [False, True]


@pytest.mark.parametrize(
    ("indices", "outcome"), [([0, 2, 1, 3], "pass"), ([0, 1, 1, 3], "wrong"), ([1, 0, 2, 3], "wrong")]
)
def test_ties_may_break_either_way(indices, outcome):
    assert run(torch.argsort, lambda x: torch.tensor(indices).to("tpu"), name="argsort").outcome == outcome


@pytest.mark.parametrize(("u_sign", "v_sign", "outcome"), [(-1, -1, "pass"), (-1, 1, "wrong")])
def test_singular_vectors_may_change_sign_together(u_sign, v_sign, outcome):
    def flipped(x):
        u, s, vh = torch.linalg.svd(x.cpu())
        return tuple(factor.to("tpu") for factor in (u * u_sign, s, vh * v_sign))

    assert run(torch.linalg.svd, flipped, name="linalg.svd", values=[[1.0, 2], [3, 5]]).outcome == outcome


@pytest.mark.parametrize(
    ("check", "on_tpu", "outcome"),
    [("values", twice, "pass"), ("values", torch.clone, "wrong"), ("grad", lambda x: x + x.detach(), "wrong")],
)
def test_draws_must_be_possible(check, on_tpu, outcome):
    result = run(torch.nn.functional.dropout, on_tpu, check=check, name="nn.functional.dropout")
    assert (result.outcome, result.drawn) == (outcome, 2)


def allowed(name="planted", **fields):
    return Allowance(name, ["*"], "why", **fields)


def cancels(x):
    """In float32 it rounds to a multiple of 64."""
    return x + 1e9 - 1e9


def test_an_exception_is_used_only_where_it_is_needed():
    wide, known = allowed("wide", float64="element"), allowed("known", outcome="raises")
    near, far, raising = (
        run(cancels, on_tpu, allowances=[wide, known]) for on_tpu in (torch.clone, lambda x: x * 3, broken)
    )
    assert run(twice, twice, allowances=[wide, known]).exceptions == []
    assert (near.outcome, near.exceptions) == ("pass", ["wide"])
    assert (far.outcome, far.exceptions, len(far.failures)) == ("wrong", [], 2)
    assert (raising.outcome, raising.exceptions, raising.failures) == ("raises", ["known"], [])
    first, second = Job("a", "float32", "values"), Job("b", "float32", "values")
    assert exceptions.unneeded([wide, known], [first], {first: near}) == ["known"]
    assert exceptions.unneeded([wide, known], [first, second], {first: near}) == []


@pytest.mark.parametrize(
    ("errors", "by_element", "by_tensor"),
    [
        ([0, -3], "pass", "pass"),
        ([2, 0], "wrong", "pass"),
        ([0, 4], "wrong", "wrong"),
        ([torch.nan, 0], "wrong", "wrong"),
    ],
)
def test_float64_excuses_only_a_result_that_is_as_good_as_the_cpus(errors, by_element, by_tensor):
    def outcome(*allowances):
        # The CPU's errors are 0 and 3.
        return run(cancels, lambda x: x + x.new_tensor(errors), values=[64.0, 61], allowances=allowances).outcome

    assert outcome() == "wrong"
    assert (outcome(allowed(float64="element")), outcome(allowed(float64="tensor"))) == (by_element, by_tensor)


def test_neighbours_show_an_error_that_the_sample_is_spared():
    def magnifies(x):
        """Exact at 1.5. At the numbers beside it, float32 loses the last bit and so errs by 1."""
        return (x + 2 - 3.5) * 2**23

    def outcome(error, **fields):
        allowances = [allowed(float64="element", **fields)]
        return run(magnifies, lambda x: x * 0 + error, values=[1.5], allowances=allowances).outcome

    assert [outcome(0.9), outcome(0.9, neighbours=True), outcome(1.1, neighbours=True)] == ["wrong", "pass", "wrong"]


@pytest.mark.parametrize(("value", "outcome"), [(torch.inf, "pass"), (-torch.inf, "wrong"), (3e38, "wrong")])
def test_an_overflow_must_be_that_of_float64(value, outcome):
    result = run(
        lambda x: x * x * 2 - x * x, lambda x: x * 0 + value, values=[1e30], allowances=[allowed(float64="tensor")]
    )
    assert result.outcome == outcome


@pytest.mark.parametrize(("on_tpu", "outcome"), [(twice, "pass"), (lambda x, out: out.copy_(x * 2.01), "wrong")])
def test_a_reference_is_compared_at_pytorchs_tolerance(on_tpu, outcome):
    def skips_out(x, out=None):
        return twice(x) if out is None else out.resize_(4).fill_(3)

    assert run(skips_out, on_tpu, check="out", limit=1, allowances=[allowed(reference="copied_out")]).outcome == outcome


def test_undefined_samples_are_moved_and_still_compared():
    def unsigned(x):
        return x.clamp(min=0).char()

    outcomes = [run(torch.Tensor.char, f, check="extremes", name="char").outcome for f in (torch.Tensor.char, unsigned)]
    assert outcomes == ["pass", "wrong"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("", "give either an outcome"),
        ("rtol = 0.1,", "rtol"),
        ("float64 = true,", "element or tensor"),
        ('reference = "x",', "no function"),
    ],
)
def test_a_malformed_exception_is_named(tmp_path, fields, message):
    (tmp_path / "bad.toml").write_text(f'vague = {{ entries = ["add"], {fields} reason = "why" }}')
    with pytest.raises(ValueError, match=f"vague: .*{message}"):
        exceptions.load(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("fields", "atol"),
    [
        ({}, 0.5),
        ({"device_type": "mps"}, 0),
        ({"active_if": False}, 0),
        ({"test_name": "test_out"}, 0),
        ({"dtypes": []}, 0),
    ],
)
def test_an_override_counts_only_where_pytorch_applies_it(fields, atol):
    override = type("precisionOverride", (), {"d": {torch.float32: 0.5}})
    general = dict.fromkeys(["cls_name", "test_name", "device_type", "dtypes"]) | {"active_if": True}
    info = SimpleNamespace(decorators=[SimpleNamespace(decorators=[override()], **general | fields)])
    assert catalog.Entry("planted", "op", info, None, {}).tolerance("float32", "values").atol == atol


def test_placement_keeps_strides_offsets_and_aliasing():
    whole = torch.arange(12.0).view(3, 4)
    views = [whole[1:, ::2], whole.T, whole[2].expand(5, 4)]
    placed = Placement("tpu")(views)
    assert len({view.untyped_storage().data_ptr() for view in placed}) == 1
    for got, want in zip(placed, views, strict=True):
        assert (got.stride(), got.storage_offset()) == (want.stride(), want.storage_offset())
        assert torch.equal(got.cpu(), want)


def test_a_crash_or_a_hang_costs_one_job():
    def work(job, progress):
        progress(f"in {job}")
        if job == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if job == "hang":
            signal.pause()
        return Result("pass"), False

    done = dict(pool.run_jobs(["crash", "pass"], lambda: work, workers=1, timeout=600))
    done |= pool.run_jobs(["hang"], lambda: work, workers=1, timeout=0.1)
    assert {job: result.outcome for job, result in done.items()} == {"crash": "crash", "pass": "pass", "hang": "hang"}
    assert done["crash"].failures == [("crash", "in crash", "Killed")]


def test_rates_count_what_did_not_run_and_not_what_cannot():
    values = {"a": "pass", "b": "fallback", "c": "wrong", "d": "none", "e": None}
    plan = [Job(name, "float32", check) for name in values for check in ("values", "grad")]
    results = {Job(name, "float32", "values"): Result(outcome) for name, outcome in values.items() if outcome}
    results |= {Job(name, "float32", "grad"): Result("none" if name == "d" else "pass") for name in values}
    counted = report.rates(dict.fromkeys(values, "op"), report.outcomes_of(plan, results))
    counted = [rate for rate in counted if rate.outcomes]
    assert [rate.title for rate in counted] == ["All lists, float32", "Ops, float32", "Ops, float32, with gradients"]
    for rate in counted:
        assert (rate.share("pass"), rate.share("pass", "fallback"), rate.is_met()) == (25, 50, False)
