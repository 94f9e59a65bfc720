"""What the array API standard asks beyond PyTorch's ops: promotion, special values, inspection and the extensions."""

import functools
import itertools
import math
import operator

import numpy as np
import pytest
import torch

import torchtpu as tp
from torchtpu._array import dtypes

INFO = tp.__array_namespace_info__()
FAMILIES = "bool", "integral", ("real floating", "complex floating")

assert_close = functools.partial(np.testing.assert_allclose, rtol=1e-12, atol=1e-12)


def normal(*shape, dtype=np.float64):
    real, imag = np.random.default_rng(shape).normal(size=(2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def check(function, *inputs):
    """The results are read after all are recorded, so that they take few programs."""
    with np.errstate(all="ignore"):
        expected = function(np, *inputs)
    for at, (got, wanted) in enumerate(zip(function(tp, *map(tp.asarray, inputs)), expected, strict=True)):
        compare = np.testing.assert_array_equal if wanted.dtype.kind in "biu" else assert_close
        compare(np.asarray(got), wanted, err_msg=f"result {at}", strict=True)


def test_an_array_leads_to_the_namespace():
    x = tp.ones(1)
    assert x.__array_namespace__() is x.__array_namespace__(api_version=tp.__array_api_version__) is tp
    assert (tp.e, tp.pi, tp.inf, tp.newaxis) == (np.e, np.pi, np.inf, None) and math.isnan(tp.nan)
    assert INFO.dtypes().keys() == np.__array_namespace_info__().dtypes().keys()
    assert INFO.default_dtypes()["real floating"] == x.dtype
    assert tp.ones((1,) * INFO.capabilities()["max dimensions"]).size == 1
    assert tp.broadcast_shapes((3,) + (1,) * 63, (0, 2)) == (3, *[1] * 61, 0, 2)
    with tp.Stream(INFO.devices()[-1]) as stream:
        assert INFO.default_device() == tp.ones(1).device == stream.device
    moved = x.to_device(stream.device, stream=stream), tp.astype(x, tp.int8, device=stream.device)
    assert [(y.device, y.tolist()) for y in moved] == [(stream.device, [1])] * 2


@pytest.mark.parametrize("dtype", [dtype for dtype in dtypes.ALL if dtype != tp.bool], ids=repr)
def test_limits(dtype):
    name, fields = ("iinfo", "") if tp.isdtype(dtype, "integral") else ("finfo", "eps smallest_normal")
    ours, theirs = getattr(tp, name)(dtype), getattr(torch, name)(getattr(torch, dtype.name))
    for field in f"max min {fields}".split():
        # PyTorch's is half the step from 1 to the next number for this dtype.
        is_off = (dtype, field) == (tp.float8_e5m2fnuz, "eps")
        assert getattr(ours, field) == (0.25 if is_off else getattr(theirs, field))
    assert ours.bits == 8 * ours.dtype.itemsize and ours.dtype.name == theirs.dtype


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_promotion_within_a_family_is_numpys(family):
    for a, b in itertools.product(INFO.dtypes(kind=family).values(), repeat=2):
        assert tp.can_cast(a, b) == np.can_cast(a.name, b.name)
        if family == "integral" and np.result_type(a.name, b.name).kind == "f":
            continue
        x, y = tp.ones(2, dtype=a), tp.ones((), dtype=b)
        results = x * y, tp.multiply(y, x), tp.where(x == y, x, y), tp.concat([x, y[None]])
        assert {tp.result_type(a, y).name, *(z.dtype.name for z in results)} == {np.result_type(a.name, b.name).name}


def test_promotion_beyond_the_standard_is_pytorchs():
    names = "bool int8 int64 float16 bfloat16 float32 float64 complex64".split()
    for a, b in itertools.product(names, repeat=2):
        expected = torch.promote_types(getattr(torch, a), getattr(torch, b))
        assert f"torch.{tp.result_type(getattr(tp, a), getattr(tp, b)).name}" == str(expected)
    pairs = (tp.uint8, 1), (tp.int8, 1.0), (tp.bfloat16, 1.0), (tp.float64, 1j), (tp.bool, 1)
    assert [tp.result_type(*pair) for pair in pairs] == [tp.uint8, tp.float32, tp.bfloat16, tp.complex128, tp.int64]
    assert not tp.can_cast(tp.int8, tp.float64) and not tp.can_cast(tp.bool, tp.int8)


def test_unsigned_integers_keep_their_values():
    def run(xp, small, large, signed):
        totals = xp.sum(small), xp.prod(small), xp.cumulative_sum(small, include_initial=True)
        mixed = small + signed, small > signed, small // signed, xp.stack([small, signed])
        return *totals, *mixed, large - small, xp.clip(small, -1, 2**40), xp.clip(large, small, 2**63 + 1)

    check(run, np.uint32([2**32 - 1, 7]), np.uint64([2**64 - 1, 9]), np.int8([-1, 3]))
    assert (tp.asarray([250], dtype=tp.uint8) / 1000).tolist() == [0.25]


def test_special_values():
    inf, nan = math.inf, math.nan
    x, y = tp.asarray([inf, -1, -0.0, 4, -inf]), tp.asarray([2, inf, 2, -2, 1])
    z = tp.asarray([complex(-inf, nan), complex(-0.0, 0), 1.5 + 2.5j])
    for actual, expected in [
        (x // y, [inf, -0.0, -0.0, -2.0, -inf]),
        (operator.ifloordiv(+x, inf), [nan, -0.0, -0.0, 0.0, nan]),
        (x % y, [nan, inf, 0.0, -0.0, nan]),
        (x**0.5, [inf, nan, 0.0, 2.0, inf]),
        (tp.sign(x % y), [nan, 1.0, 0.0, 0.0, nan]),
        (tp.var(y[2:], correction=3), nan),
        (tp.real(tp.expm1(z))[:2], [-1.0, 0.0]),
        (tp.real(tp.log1p(z))[0], inf),
        (tp.round(z)[2], 2 + 2j),
    ]:
        assert repr(actual.tolist()) == repr(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.uint64, bool])
def test_sets(dtype):
    parts = np.random.default_rng(0).integers(0, 3, (2, 2, 5))
    host = (parts[0] + 1j * parts[1] if dtype is np.complex64 else parts[0]).astype(dtype)
    values, first, inverse, counts = np.unique(host, return_index=True, return_inverse=True, return_counts=True)
    x = tp.asarray(host)
    actual = *tp.unique_all(x), *tp.unique_counts(x), *tp.unique_inverse(x)
    for got, wanted in zip(actual, (values, first, inverse, counts, values, counts, values, inverse), strict=True):
        np.testing.assert_array_equal(np.asarray(got), wanted, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x, k: [xp.repeat(x, 2, axis=1), xp.repeat(x, 0), xp.repeat(x, k, axis=-2), xp.repeat(k, k[:1])],
        lambda xp, x, k: [xp.moveaxis(x, (0, -1), (1, 0)), xp.expand_dims(x, (-1, 1)), xp.roll(x, (), axis=())],
        lambda xp, x, k: [*xp.meshgrid(k, k[:2], x[0, 0]), *xp.meshgrid(k, k[:2], indexing="ij"), *xp.meshgrid(k)],
        lambda xp, x, k: [xp.diff(x, axis=1, n=2, prepend=x[:, :1]), xp.diff(k, n=4), xp.diff(k, append=k)],
        lambda xp, x, k: [xp.cumulative_prod(x, axis=1, include_initial=True), xp.searchsorted(xp.sort(k), 2)],
        lambda xp, x, k: [xp.isin(k, k[1:]), xp.isin(3, k, invert=True), xp.isin(k > 0, True)],
        lambda xp, x, k: [xp.tensordot(x, x, axes=((0, -1), (0, 2))), xp.tensordot(k, k, axes=0)],
        lambda xp, x, k: [xp.tensordot(x, x[0]), xp.vecdot(x * 1j, x[0], axis=-2), xp.vecdot(k, k)],
    ],
)
def test_functions(function):
    check(function, normal(2, 3, 4), np.int32([2, 0, 3]))


def products(la, a, b):
    crossed = la.cross(a, b[0, :, :1], axis=-2)
    return crossed, la.outer(a[0, 0], b[0, 0]), la.trace(a, offset=1), la.diagonal(b, offset=-1), la.matrix_power(a, 5)


def solutions(la, a, b):
    return la.solve(a, b), la.solve(a, a[0]), la.solve(a, a[0, 0]), *(la.matrix_power(a, n) for n in (0, -2))


def norms(la, a, b):
    matrices = [la.matrix_norm(b, ord=ord, keepdims=ord == 1) for ord in ("fro", "nuc", 1, -1, 2, -2, np.inf)]
    return *matrices, la.vector_norm(b), la.vector_norm(b, axis=(0, 2), ord=3, keepdims=True)


@pytest.mark.parametrize(
    "function",
    [
        products,
        solutions,
        norms,
        lambda la, a, b: [la.det(a), *la.slogdet(a), la.inv(a), *la.qr(b, mode="complete")],
        lambda la, a, b: [la.pinv(b), la.pinv(b, rtol=0.6), la.matrix_rank(b @ b.mT), la.matrix_rank(b, rtol=0.6)],
    ],
)
def test_linalg(function):
    # Three matrices of three rows, so that a matrix could be mistaken for a stack of vectors.
    check(lambda xp, a, b: function(xp.linalg, a, b), normal(3, 3, 3, dtype=complex), normal(3, 3, 2, dtype=complex))


def test_decompositions_rebuild_their_matrix():
    def run(xp, a):
        la, definite = xp.linalg, a @ a.mT
        svd, eig, eigh = la.svd(a), la.eig(a), la.eigh(definite)
        return (
            (svd.U * svd.S) @ svd.Vh,
            xp.real((eig.eigenvectors * eig.eigenvalues) @ la.inv(eig.eigenvectors)),
            (eigh.eigenvectors * la.eigvalsh(definite)) @ eigh.eigenvectors.mT,
            xp.sort(abs(la.eigvals(a))),
            la.cholesky(definite, upper=True),
        )

    check(run, normal(3, 3))


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_transforms(norm):
    def run(xp, x, z):
        def each(names, x, **options):
            return [getattr(xp.fft, name)(x, norm=norm, **options) for name in names.split()]

        single = *each("fft ifft irfft hfft", z, n=7, axis=0), *each("rfft ihfft", x, n=4), *each("irfft fft", x)
        return *single, *each("fftn ifftn irfftn", z, s=(2, 5), axes=(1, 0)), *each("rfftn", x), *each("irfftn", z)

    check(run, normal(3, 5), normal(3, 4, dtype=complex))


def test_frequencies_and_shifts():
    def run(xp, x):
        options = {"dtype": tp.float64} if xp is tp else {}
        frequencies = [make(n, d=0.3, **options) for make in (xp.fft.fftfreq, xp.fft.rfftfreq) for n in (1, 4, 5)]
        return *frequencies, xp.fft.fftshift(x), xp.fft.ifftshift(x, axes=-1)

    check(run, normal(4, 5))


ERRORS = [
    (ValueError, "unknown api_version '2020.10'", lambda x: x.__array_namespace__(api_version="2020.10")),
    (ValueError, "the stream is on device 0", lambda x: x.to_device(1, stream=tp.Stream(0))),
    (TypeError, "uint64 and int8 have no common", lambda x: tp.astype(x, tp.uint64) + tp.astype(x, tp.int8)),
    (OverflowError, "-1 is out of the range of uint8", lambda x: tp.astype(x, tp.uint8) == -1),
    (ValueError, "float32", lambda x: operator.ifloordiv(tp.astype(x, tp.int8), x)),
    (TypeError, "float32 cannot hold a complex", lambda x: tp.astype(x * 1j, tp.float32)),
    (TypeError, "expected an array or a number, got str", lambda x: tp.add(x, "1")),
    (ValueError, "needs an array or a dtype", lambda x: tp.result_type(1)),
    (ValueError, "iinfo is for integer", lambda x: tp.iinfo(x)),
    (ValueError, "finfo is for floating", lambda x: tp.finfo(tp.bool)),
    (IndexError, "axis 3 is out of range for 3", lambda x: tp.expand_dims(x, 3)),
    (ValueError, "name one twice", lambda x: tp.moveaxis(x, (0, -2), (0, 1))),
    (ValueError, "do not broadcast", lambda x: tp.broadcast_shapes(x.shape, (2,))),
    (ValueError, "differ in length", lambda x: tp.concat([x, x[0, :0]])),
    (ValueError, "non-negative, got -1", lambda x: tp.linspace(0, 1, -1, endpoint=False)),
    (IndexError, "out of bounds", lambda x: x[np.uint64([2**64 - 1])].tolist()),
    (ValueError, "repeats cannot be negative", lambda x: tp.repeat(x, -1)),
    (TypeError, "repeats must be integers", lambda x: tp.repeat(x, x[0], axis=1)),
    (ValueError, "do not match axes", lambda x: tp.tensordot(x, x.T)),
    (ValueError, "differ along axis -1", lambda x: tp.vecdot(x, x[:, :1])),
    (ValueError, "cross needs 3 elements", lambda x: tp.linalg.cross(x, x[:, :1])),
    (ValueError, "for square matrices", lambda x: tp.linalg.matrix_power(x, 1)),
    (ValueError, "unknown ord 3", lambda x: tp.linalg.matrix_norm(x, ord=3)),
    (tp.Error, "singular", lambda x: tp.linalg.inv(x[:, :2]).tolist()),
    (ValueError, "unknown norm 'none'", lambda x: tp.fft.fft(x, norm="none")),
    (ValueError, "a point or more, got -1", lambda x: tp.fft.fft(x, n=-1)),
    (TypeError, "for real arrays", lambda x: tp.fft.rfft(x * 1j)),
]


@pytest.mark.parametrize(("kind", "text", "call"), ERRORS, ids=[text for _, text, _ in ERRORS])
def test_errors_name_the_cause(kind, text, call):
    with pytest.raises(kind, match=text):
        call(tp.ones((2, 3)))


def test_integers_never_become_floats():
    with pytest.raises(OverflowError, match="too large for int64"):
        tp.asarray([2**63, 1])
    assert tp.asarray([2**63, 1], dtype=tp.uint64).tolist() == [2**63, 1]
    assert tp.asarray([2**63, 1.0]).dtype == tp.float32
