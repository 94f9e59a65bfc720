"""The CPU fallback, tried with ops of the tests' own, which the op table will never have."""

import warnings

import pytest
import torch

library = torch.library.Library("cpu_only", "DEF")
ops = torch.ops.cpu_only


def define(schema, kernel):
    library.define(schema)
    library.impl(schema.partition("(")[0], kernel, "CPU")


define("double(Tensor x) -> Tensor", lambda x: x * 2)
define("triple(Tensor x) -> Tensor", lambda x: x * 3)
define("sums(Tensor[] xs, Tensor? y) -> (Tensor[], int)", lambda xs, y: ([x + y for x in xs], len(xs)))
define("bump_then_read(Tensor(a!) x, Tensor y) -> Tensor", lambda x, y: (x.add_(1), y.clone())[1])
define("bump_(Tensor(a!) x) -> Tensor(a!)", lambda x: x.add_(1))
define("twice.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", lambda x, out: torch.cat([x, x], out=out))
define("track(Tensor x, Tensor running_mean) -> Tensor", lambda x, running_mean: running_mean.add_(x).clone())
define("head(Tensor(a) x) -> Tensor(a)", lambda x: x[:1])
define("noise(Tensor x, Generator? generator=None) -> Tensor", lambda x, gen=None: torch.rand(x.shape, generator=gen))


@pytest.fixture(autouse=True)
def allow(monkeypatch):
    monkeypatch.setenv("TORCHTPU_FALLBACK", "allow")


def tpu(*values):
    return torch.tensor(values, dtype=torch.float32).to("tpu")


def count(name):
    return torch.tpu.stats()["fallbacks"].get(name, 0)


def test_warns_once_and_counts_each_call(monkeypatch):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ops.triple(tpu(1))
        assert not caught
        monkeypatch.delenv("TORCHTPU_FALLBACK")
        result = ops.triple(ops.triple(tpu(1, 2)))
    assert ["cpu_only::triple falls back" in str(warning.message) for warning in caught] == [True]
    assert (result.device.type, result.tolist(), count("cpu_only::triple")) == ("tpu", [9, 18], 3)


@pytest.mark.parametrize(("policy", "message"), [("error", "cpu_only::bump_ would"), ("never", "warn, error or allow")])
def test_a_forbidden_fallback_does_not_run(monkeypatch, policy, message):
    monkeypatch.setenv("TORCHTPU_FALLBACK", policy)
    x = tpu(1)
    with pytest.raises(RuntimeError, match=message):
        ops.bump_(x)
    assert x.item() == 1


def test_lists_scalars_and_strides():
    results, length = ops.sums([tpu(1, 2), tpu(3)], torch.tensor(10.0))
    assert ([(x.device.type, x.tolist()) for x in results], length) == ([("tpu", [11, 12]), ("tpu", [13])], 2)
    assert ops.double(tpu(*range(6)).view(2, 3).t()).stride() == (1, 3)


def test_writes_reach_the_base():
    base = tpu(0, 1, 2, 3)
    view = base[1::2]
    assert ops.bump_(view) is view
    assert base.tolist() == [0, 2, 2, 4]


def test_arguments_still_alias():
    base = tpu(0, 1, 2, 3)
    assert ops.bump_then_read(base[:2], base[1:]).tolist() == [2, 2, 3]
    assert ops.bump_then_read(base, base).tolist() == [2, 3, 3, 4]


def test_out_is_resized():
    out = tpu()
    assert ops.twice.out(tpu(1, 2), out=out) is out
    assert out.tolist() == [1, 2, 1, 2]


def test_running_statistics_are_written_back():
    mean = tpu(1)
    ops.track(tpu(2), mean)
    assert mean.item() == 3


def test_a_view_does_not_fall_back():
    with pytest.raises(NotImplementedError, match="a view cannot fall back"):
        ops.head(tpu(1, 2))


def test_mixed_devices_raise():
    with pytest.raises(RuntimeError, match="same device"):
        ops.sums([tpu(1, 2)], torch.ones(2))


def test_random_ops_follow_the_devices_generators():
    x = tpu(*range(8))
    state = torch.tpu.get_rng_state()
    first, second = ops.noise(x).tolist(), ops.noise(x).tolist()
    torch.tpu.set_rng_state(state)
    assert ops.noise(x).tolist() == first != second
    draws = [ops.noise(x, torch.Generator("tpu").manual_seed(seed)).tolist() for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]


@pytest.mark.filterwarnings("ignore:ComplexHalf support")
def test_an_entry_falls_back_where_a_dtype_that_the_core_lacks_meets_a_wider_one():
    x = torch.tensor([1 + 2j]).to(torch.complex32).to("tpu")
    before = count("aten::add.Tensor")
    assert (x + x.cfloat()).tolist() == [2 + 4j]
    assert count("aten::add.Tensor") == before + 1


def test_atens_convolution_stubs_do_not_raise():
    image, weight = torch.arange(18.0).reshape(1, 2, 3, 3), torch.arange(24.0).reshape(3, 2, 2, 2)
    geometry = [1, 1], [0, 0], [1, 1], False, [0, 0], 1
    aten = torch.ops.aten
    expected = aten.convolution(image, weight, None, *geometry)
    gradients = aten.convolution_backward(expected, image, weight, [3], *geometry, [True] * 3)
    image, weight = image.to("tpu"), weight.to("tpu")
    result = aten.convolution_overrideable(image, weight, None, *geometry)
    actual = aten.convolution_backward_overrideable(result, image, weight, *geometry, [True] * 3)
    torch.testing.assert_close((result, *actual), (expected, *gradients), check_device=False)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors", "ignore:.*quantize")
@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.nested.nested_tensor([torch.ones(2, 3)]).to("tpu"),
        lambda: torch.nested.nested_tensor([torch.ones(2, 3, device="tpu")]).to_padded_tensor(0),
        lambda: torch.quantize_per_tensor(torch.ones(2), 1.0, 0, torch.qint8).to("tpu"),
    ],
)
def test_a_kind_of_tensor_that_the_device_cannot_hold_is_refused_in_one_line(call):
    with pytest.raises(NotImplementedError, match=r"^aten::\S+: the tpu device holds no quantized .* nested ones$"):
        call()
