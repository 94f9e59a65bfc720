"""The array API's elementwise functions."""

import math
from collections.abc import Callable

from torchtpu._array import binary, dtypes
from torchtpu._array.array import Array, Operand, call_one
from torchtpu._array.promotion import can_cast, converted, is_array_of, promoted


def _unary(op: str) -> Callable[[Array], Array]:
    def function(x: Array, /) -> Array:
        return call_one(op, x)

    function.__doc__ = f"PyTorch's `{op}`."
    return function


def _binary(op: str, *, floating: bool = False) -> Callable[[Operand, Operand], Array]:
    rule = binary.plain(op, floating=floating)

    def function(x1: Operand, x2: Operand, /) -> Array:
        return call_one(*rule(x1, x2))

    function.__doc__ = f"PyTorch's `{op}`, with the standard's type promotion."
    return function


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_not")
ceil = _unary("ceil")
conj = _unary("conj_physical")
cos = _unary("cos")
cosh = _unary("cosh")
exp = _unary("exp")
floor = _unary("floor")
imag = _unary("imag")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log10 = _unary("log10")
log2 = _unary("log2")
logical_not = _unary("logical_not")
negative = _unary("neg")
positive = _unary("clone")
real = _unary("real")
reciprocal = _unary("reciprocal")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")

add = _binary("add.Tensor")
atan2 = _binary("atan2", floating=True)
bitwise_and = _binary("bitwise_and.Tensor")
bitwise_left_shift = _binary("bitwise_left_shift.Tensor")
bitwise_or = _binary("bitwise_or.Tensor")
bitwise_right_shift = _binary("bitwise_right_shift.Tensor")
bitwise_xor = _binary("bitwise_xor.Tensor")
copysign = _binary("copysign.Tensor", floating=True)
divide = _binary("div.Tensor", floating=True)
equal = _binary("eq.Tensor")
greater = _binary("gt.Tensor")
greater_equal = _binary("ge.Tensor")
hypot = _binary("hypot", floating=True)
less = _binary("lt.Tensor")
less_equal = _binary("le.Tensor")
logaddexp = _binary("logaddexp", floating=True)
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("mul.Tensor")
nextafter = _binary("nextafter")
not_equal = _binary("ne.Tensor")
subtract = _binary("sub.Tensor")


def isfinite(x: Array, /) -> Array:
    return ~(isnan(x) | isinf(x))


def square(x: Array, /) -> Array:
    return x * x


def expm1(x: Array, /) -> Array:
    result = call_one("expm1", x)
    if not is_array_of("complex floating", x):
        return result
    # ATen's is NaN at most infinities, and can be -0 at zero.
    far = exp(x)
    return where(isinf(x), call_one("complex", real(far) - 1, imag(far)), where(x == 0, _with_real(x, 0), result))


def log1p(x: Array, /) -> Array:
    result = call_one("log1p", x)
    # ATen's real part is NaN where an infinite number has a part that is.
    return where(isinf(x), _with_real(result, math.inf), result) if is_array_of("complex floating", x) else result


def _with_real(x: Array, part: float) -> Array:
    return call_one("complex", call_one("full_like", real(x), part), imag(x))


def round(x: Array, /) -> Array:
    if is_array_of("complex floating", x):
        return call_one("complex", round(real(x)), round(imag(x)))
    return call_one("round", x)


def sign(x: Array, /) -> Array:
    signs = call_one("sgn", x)
    # ATen's sign of NaN is 0.
    return where(isnan(x), x, signs) if is_array_of("real floating", x) else signs


def floor_divide(x1: Operand, x2: Operand, /) -> Array:
    return call_one(*binary.floor_divide(x1, x2))


def remainder(x1: Operand, x2: Operand, /) -> Array:
    return call_one(*binary.remainder(x1, x2))


def pow(x1: Operand, x2: Operand, /) -> Array:
    return call_one(*binary.power(x1, x2))


def clip(x: Array, /, min: "Operand | None" = None, max: "Operand | None" = None) -> Array:
    """The result has the dtype of `x`, unless a bound is of a higher kind, as a float is for integers."""
    if is_array_of("integral", x):
        values = dtypes.integer_range(x.dtype)
        min = None if isinstance(min, int) and min < values.start else min
        max = None if isinstance(max, int) and max >= values.stop else max
    result = x if min is None else maximum(x, min)
    result = result if max is None else minimum(result, max)
    if result is x:
        return +x
    return converted(result, x.dtype) if can_cast(x, result.dtype) else result


def where(condition: Array, x1: Operand, x2: Operand, /) -> Array:
    return call_one("where.self", condition, *promoted(x1, x2))
