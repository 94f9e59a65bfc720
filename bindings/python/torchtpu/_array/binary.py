"""The op and the arguments that give the standard's result for two operands, of which one may be a number.

Functions and operators call the op, and an in-place operator has it write to its array.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from torchtpu._array.promotion import is_array_of, promoted
from torchtpu._array.tensor import Tensor

Call: TypeAlias = tuple[str, *tuple[Any, ...]]
Rule: TypeAlias = Callable[[Any, Any], Call]

_one = Tensor._one


def plain(op: str, *, floating: bool = False) -> Rule:
    return lambda x1, x2: (op, *promoted(x1, x2, floating=floating))


def floor_divide(x1: Any, x2: Any) -> Call:
    x1, x2 = promoted(x1, x2)
    if not is_array_of("real floating", x1, x2):
        return "floor_divide", x1, x2
    # ATen follows Python, where inf // 2 is NaN and -1 // inf is -1. The standard has the quotient: inf and -0.
    quotient = _one("div.Tensor", x1, x2)
    infinite = [_one("isinf", x) if isinstance(x, Tensor) else abs(x) == float("inf") for x in (x1, x2)]
    return "where.self", _one("bitwise_or.Tensor", *infinite), quotient, _one("floor_divide", x1, x2)


def remainder(x1: Any, x2: Any) -> Call:
    x1, x2 = promoted(x1, x2)
    if not is_array_of("real floating", x1, x2):
        return "remainder.Tensor", x1, x2
    # A zero too has the divisor's sign, where ATen's has the dividend's.
    return "copysign.Tensor", _one("remainder.Tensor", x1, x2), x2


def power(x1: Any, x2: Any) -> Call:
    x1, x2 = promoted(x1, x2)
    if isinstance(x2, Tensor):
        return "pow.Tensor_Tensor" if isinstance(x1, Tensor) else "pow.Scalar", x1, x2
    if x2 in (0.5, -0.5) and is_array_of("real floating", x1):
        # ATen takes a square root, which heeds the sign of -0 and -inf where a power does not.
        is_extreme = _one("bitwise_or.Tensor", _one("isinf", x1), _one("eq.Scalar", x1, 0))
        x1 = _one("where.self", is_extreme, _one("abs", x1), x1)
    return "pow.Tensor_Scalar", x1, x2
