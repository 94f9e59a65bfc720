"""What `torchtpu` exports, once any of it is asked for."""

# ruff: noqa: F401, I001
# mypy: implicit-reexport
# fmt: off
from math import e, inf, nan, pi

import torchtpu.fft as fft
import torchtpu.linalg as linalg
import torchtpu.ops as ops
from torchtpu._array.array import API_VERSIONS as _API_VERSIONS, Array, call
from torchtpu._array.bundle import Bundle, Signature
from torchtpu._array.creation import (
    full, zeros, ones, full_like, zeros_like, ones_like, empty, empty_like, arange, linspace, eye, tril, triu,
    meshgrid, astype,
)
from torchtpu._array.dtypes import (
    DType, bool, uint8, uint16, uint32, uint64, int8, int16, int32, int64, float16, bfloat16, float32, float64,
    complex64, complex128, float8_e4m3fn, float8_e5m2, float8_e4m3fnuz, float8_e5m2fnuz, isdtype,
)
from torchtpu._array.elementwise import (
    abs, acos, acosh, asin, asinh, atan, atanh, bitwise_invert, ceil, conj, cos, cosh, exp, expm1, floor, imag,
    isinf, isnan, log, log10, log1p, log2, logical_not, negative, positive, real, reciprocal, round, sign, signbit,
    sin, sinh, sqrt, tan, tanh, trunc, add, atan2, bitwise_and, bitwise_left_shift, bitwise_or, bitwise_right_shift,
    bitwise_xor, copysign, divide, equal, floor_divide, greater, greater_equal, hypot, less, less_equal, logaddexp,
    logical_and, logical_or, logical_xor, maximum, minimum, multiply, nextafter, not_equal, remainder, subtract,
    isfinite, square, pow, clip, where,
)
from torchtpu._array.generator import Generator
from torchtpu._array.graph import Graph
from torchtpu._array.inspection import finfo, iinfo, __array_namespace_info__
from torchtpu._array.interchange import asarray, frombuffer, from_dlpack, from_torch, to_torch
from torchtpu._array.manipulation import (
    reshape, permute_dims, matrix_transpose, moveaxis, expand_dims, squeeze, broadcast_to, broadcast_arrays, concat,
    stack, unstack, flip, roll, tile, repeat, take, take_along_axis, broadcast_shapes,
)
from torchtpu._array.process import device_count, synchronize, set_eager_mode, stats
from torchtpu._array.products import matmul, tensordot, vecdot
from torchtpu._array.program import ArrayType, Program, register_op
from torchtpu._array.promotion import can_cast, result_type
from torchtpu._array.reductions import (
    sum, prod, mean, var, std, max, min, all, any, count_nonzero, argmax, argmin, cumulative_sum, cumulative_prod,
    diff, sort, argsort, searchsorted, nonzero,
)
from torchtpu._array.safetensors import Safetensors, save_safetensors
from torchtpu._array.sets import isin, unique_all, unique_counts, unique_inverse, unique_values
from torchtpu._array.streams import Stream, default_stream, current_stream, Event
from torchtpu._c import Error
from torchtpu._target import ProgramCost, Target

newaxis = None
__array_api_version__ = _API_VERSIONS[-1]
