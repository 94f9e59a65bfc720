"""The array API's functions and operators. NumPy implements the same standard, so each case runs on both."""

import operator
import random

import numpy as np
import pytest

import torchtpu as tp

X = np.array([[0.5, -1.5, 2.25], [3.0, 0.5, -0.75]], np.float32)
Y = np.array([1.25, -2.0, 0.5], np.float32)
N = np.array([[5, -7, 2], [0, 9, -1]])
K = np.array([1, 3, 2])
CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)


def check(function, *inputs, dtype=True):
    with np.errstate(all="ignore"):
        expected = function(np, *inputs)
    actual = function(tp, *map(tp.asarray, inputs))
    if not isinstance(expected, tuple | list):
        expected, actual = [expected], [actual]
    for got, wanted in zip(map(np.asarray, actual), map(np.asarray, expected), strict=True):
        assert got.shape == wanted.shape
        assert got.dtype == wanted.dtype if dtype else got.dtype.kind == wanted.dtype.kind
        np.testing.assert_allclose(got, wanted, rtol=2e-6, atol=1e-7)


UNARY = """abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf isnan log log10 log1p log2
logical_not negative positive reciprocal round sign signbit sin sinh sqrt square tan tanh trunc"""
BINARY = """add atan2 copysign divide equal floor_divide greater greater_equal hypot less less_equal logaddexp
logical_and logical_or logical_xor maximum minimum multiply nextafter not_equal pow remainder subtract matmul"""
BITWISE = "bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor"


@pytest.mark.parametrize(
    ("names", "inputs"),
    [(UNARY, [X]), (BINARY, [X, Y]), (BITWISE, [N, K]), ("bitwise_invert", [N]), ("conj real imag sign", [X + Y * 1j])],
    ids=["unary", "binary", "bitwise", "invert", "complex"],
)
def test_elementwise_functions(names, inputs):
    check(lambda xp, *arrays: [getattr(xp, name)(*arrays) for name in names.split()], *inputs)


@pytest.mark.parametrize(
    ("name", "x"),
    [(name, X) for name in "add sub mul truediv floordiv mod pow eq ne lt le gt ge".split()]
    + [(name, K) for name in "and_ or_ xor lshift rshift floordiv mod pow".split()],
)
def test_operators_take_arrays_and_numbers_on_either_side(name, x):
    apply, other = getattr(operator, name), x[::-1].copy()
    in_place = getattr(operator, f"i{name.rstrip('_')}", apply)

    def forms(xp, x, y):
        target = +x
        return apply(x, y), apply(x, 2), apply(2, x), apply(x, other), apply(other, x), in_place(target[:], y), target

    check(forms, x, other)


@pytest.mark.parametrize("name", "sum prod mean var std max min all any count_nonzero".split())
def test_reductions(name):
    def forms(xp, x):
        reduce = getattr(xp, name)
        along = [reduce(x, axis=axis, keepdims=keep) for axis in (None, -1, (0, 1), ()) for keep in (False, True)]
        return [*along, reduce(x[0, 0])]

    check(forms, np.where(X > 2.5, 0, X))


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x, k: [xp.argmax(x), xp.argmin(x, axis=0, keepdims=True), xp.var(x, axis=1, correction=1)],
        lambda xp, x, k: [xp.cumulative_sum(x, axis=1), xp.cumulative_prod(k), xp.sum(k, dtype=xp.float64)],
        lambda xp, x, k: [xp.sort(x), xp.argsort(x, axis=0), xp.searchsorted(xp.sort(k), k, side="right")],
        lambda xp, x, k: [*xp.nonzero(x > 0), xp.sort(xp.unique_values(x))],
        lambda xp, x, k: [xp.where(x > 0, x, 0), xp.clip(x, 0, 1), xp.clip(x, max=x[0]), xp.clip(x, 0, x[0] + 2)],
        lambda xp, x, k: [xp.reshape(x.T, (-1,)), xp.permute_dims(x, (1, 0)), xp.moveaxis(x[None], 0, -1), x.mT],
        lambda xp, x, k: [xp.squeeze(xp.expand_dims(x, axis=-1), axis=2), xp.broadcast_to(k, (2, 3)), x.T @ x],
        lambda xp, x, k: [*xp.broadcast_arrays(x[:, None], k), *xp.unstack(x, axis=1), *x, abs(-x), ~k],
        lambda xp, x, k: [xp.concat([x, x], axis=1), xp.concat([x, x], axis=None), xp.stack([k, k], axis=1)],
        lambda xp, x, k: [xp.flip(x), xp.flip(x, axis=0), xp.roll(x, 1), xp.roll(x, 1, axis=(0, 1)), xp.tile(x, (2,))],
        lambda xp, x, k: [xp.take(x, k - 2, axis=-1), xp.take_along_axis(x, (k - 2)[None], axis=1)],
        lambda xp, x, k: xp.take(x, xp.astype(k - 1, xp.uint8), axis=1),
        lambda xp, x, k: [xp.tril(x), xp.triu(x, k=1), xp.astype(x, xp.int8), xp.ones_like(k), xp.full_like(x, 2)],
    ],
)
def test_other_functions(function):
    check(function, X, K)


def test_creation_follows_numpy_but_for_the_default_float():
    def made(xp):
        ranges = xp.arange(4), xp.arange(5, 0, -2), xp.arange(3, 1), xp.arange(0.5, 2), xp.arange(3.0, 1)
        spaces = xp.linspace(0, 1, 5), xp.linspace(0, 1, 4, endpoint=False)
        ranges += xp.arange(-0.5, 2, -1), xp.arange(2, 0.5)
        return [*ranges, *spaces, xp.zeros(2), xp.ones((1, 2), dtype=xp.bool), xp.full((), 7), xp.eye(2, 3, k=1)]

    check(made, dtype=False)
    assert tp.eye(1, 2, k=2**70).tolist() == [[0, 0]]
    assert tp.zeros(1).dtype == tp.eye(1).dtype == tp.asarray([[1.5]]).dtype == tp.float32


def random_item(choose, size):
    bound = [None, *range(-size - 1, size + 2)]
    return choose([choose(range(-size, size)), slice(choose(bound), choose(bound), choose([None, 2, -1, -2, 2**70]))])


def random_key(seed):
    choose = random.Random(seed).choice
    key = [random_item(choose, size) for size in CUBE.shape][: choose([1, 2, 3])]
    key.insert(choose(range(len(key) + 1)), None)
    return (*key, ...) if seed % 2 else tuple(key)


KEYS = [
    *map(random_key, range(24)),
    (),
    (..., 1, slice(None, None, -1)),
    [2, 0],
    [],
    (slice(None, None, -1), [-1, 0]),
    ([[0], [2]], slice(1, 3), np.array([1, 4], np.uint8)),
    (..., [0, 3], [1, 2]),
    (np.array(1), slice(None), np.int8(2)),
    CUBE % 7 == 0,
    (CUBE[:, :, 0] > 20, [1]),
    (slice(None), np.array([True, False, True, False])),
    np.zeros((3, 0), bool),
    True,
    (slice(None), False),
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_indexing_reads_and_writes(key):
    def run(xp, x):
        filled, shifted = +x, +x
        filled[key] = -1
        shifted[key] += 100
        return x[key], filled, shifted

    check(run, CUBE)


@pytest.mark.parametrize("shape", [(), (0, 2), (4,), (2, 2)])
def test_in_looks_at_every_element(shape):
    host = np.resize(np.float32([3, 1, 2, 4]), shape)
    x = tp.asarray(host)
    for value in 3.0, 4, 5, None:
        assert (value in x) is (value in host)


def test_a_slice_is_a_view_and_may_overlap_what_is_written_to_it():
    def run(xp, x):
        x = +x
        row = x[1]
        x[:, 1:] = x[:, :-1]
        x[x > 2] = 0
        return x, row

    check(run, X)
