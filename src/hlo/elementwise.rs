//! Ops that act on each element alone.

use std::ops;

use super::{Shape, Tuple, Type, Value, constant, emit, float64, target};
use crate::{DType, Scalar, reject, require};

/// The other side of an operator: a value, or a number that takes the first side's dtype.
pub trait IntoValue {
    fn into_value(self, dtype: DType) -> Value;
}

impl IntoValue for Value {
    fn into_value(self, _: DType) -> Value {
        self
    }
}

impl<T: Into<Scalar>> IntoValue for T {
    fn into_value(self, dtype: DType) -> Value {
        constant(dtype, self)
    }
}

/// The shape that both shapes broadcast to.
pub fn broadcast_shapes(a: &[i64], b: &[i64]) -> Shape {
    let rank = a.len().max(b.len());
    let size = |shape: &[i64], dim: usize| (dim + shape.len()).checked_sub(rank).map_or(1, |dim| shape[dim]);
    let sizes = (0..rank).map(|dim| match (size(a, dim), size(b, dim)) {
        (1, size) | (size, 1) => size,
        (left, right) if left == right => left,
        (left, right) => reject!(
            InvalidArgument,
            "shapes {} and {} do not broadcast: the size of tensor a ({left}) must match the size of tensor b \
             ({right}) at non-singleton dimension {dim}",
            Tuple(a),
            Tuple(b)
        ),
    });
    sizes.collect()
}

/// Both sides, broadcast to one shape.
fn aligned(a: Value, b: impl IntoValue) -> [Value; 2] {
    let b = b.into_value(a.dtype());
    require!(a.dtype() == b.dtype(), "expected operands of one dtype, got {} and {}", a.dtype(), b.dtype());
    let shape = broadcast_shapes(&a.shape(), &b.shape());
    [a.broadcast(&shape), b.broadcast(&shape)]
}

macro_rules! unary {
    ($($method:ident $name:literal $domain:ident,)*) => {$(
        pub fn $method(self) -> Value {
            self.unary(stringify!($method), $name, $domain)
        }
    )*};
}

macro_rules! binary {
    ($($method:ident $name:literal $domain:ident,)*) => {$(
        pub fn $method(self, other: impl IntoValue) -> Value {
            self.binary($name, $domain, other)
        }
    )*};
}

macro_rules! comparisons {
    ($($method:ident $direction:literal $domain:ident,)*) => {$(
        pub fn $method(self, other: impl IntoValue) -> Value {
            require!($domain(self.dtype()), "{} numbers have no order", self.dtype());
            let operands = aligned(self, other);
            let direction = concat!("comparison_direction = #stablehlo<comparison_direction ", $direction, ">");
            emit("stablehlo.compare", &operands, direction, Type::new(DType::Bool, &operands[0].shape()))
        }
    )*};
}

fn any(_: DType) -> bool {
    true
}

fn number(dtype: DType) -> bool {
    dtype != DType::Bool
}

fn ordered(dtype: DType) -> bool {
    !dtype.is_complex()
}

fn real_number(dtype: DType) -> bool {
    dtype.is_int() || dtype.is_float()
}

pub(super) fn inexact(dtype: DType) -> bool {
    dtype.is_inexact()
}

pub(super) fn float(dtype: DType) -> bool {
    dtype.is_float()
}

fn int(dtype: DType) -> bool {
    dtype.is_int()
}

fn bitwise(dtype: DType) -> bool {
    !dtype.is_inexact()
}

impl Value {
    /// The same value, which XLA's algebra does not see through, though it fuses. XLA would turn `a / b / b` into
    /// `a / (b * b)` and `log(exp(a))` into `a`, where a program may have chosen its order to avoid an overflow.
    pub fn sealed(self) -> Value {
        match self.dtype() {
            dtype if dtype.is_complex() => self.real().sealed().with_imag(self.imag().sealed()),
            dtype if dtype.is_float() => self.replace(self.is_nan(), f64::NAN),
            _ => self,
        }
    }

    /// The same value, sealed if it is a product, or a quotient, which XLA may make one. A later sum would take that in
    /// unrounded, so that `y - y` is not 0 for `y = a * b`, and `sqrt(a * a)` would become `abs(a)`.
    pub fn rounded(self) -> Value {
        const MOVES: [&str; 5] = ["broadcast_in_dim", "negate", "reshape", "slice", "transpose"];
        let mut source = self;
        while let Some((name, operand)) = source.maker().filter(|_| matches!(self.dtype(), DType::F32 | DType::F64)) {
            match name.trim_start_matches("stablehlo.") {
                "multiply" | "divide" => return self.sealed(),
                name if MOVES.contains(&name) => source = operand,
                _ => break,
            }
        }
        self
    }

    /// `self - peak`, which is exactly 0 at a finite peak. A product may be computed again inside a fused multiply-add,
    /// and a plain difference is then its rounding error, which for a large one is large too.
    pub fn below(self, peak: Value) -> Value {
        (self - peak).replace(self.eq(peak), peak * 0.0)
    }

    unary! {
        exp "stablehlo.exponential" inexact,
        expm1 "stablehlo.exponential_minus_one" inexact,
        sqrt "stablehlo.sqrt" inexact,
        rsqrt "stablehlo.rsqrt" inexact,
        cbrt "stablehlo.cbrt" float,
        sigmoid "stablehlo.logistic" inexact,
        sin "stablehlo.sine" inexact,
        cos "stablehlo.cosine" inexact,
        tan "stablehlo.tan" inexact,
        floor "stablehlo.floor" float,
        ceil "stablehlo.ceil" float,
        round_half_even "stablehlo.round_nearest_even" float,
        count_ones "stablehlo.popcnt" int,
        leading_zeros "stablehlo.count_leading_zeros" int,
        asin "chlo.asin" inexact,
        acos "chlo.acos" inexact,
        atan "chlo.atan" inexact,
        sinh "chlo.sinh" inexact,
        cosh "chlo.cosh" inexact,
        asinh "chlo.asinh" inexact,
        acosh "chlo.acosh" inexact,
        erfc "chlo.erfc" float,
        erfinv "chlo.erf_inv" float,
        lgamma "chlo.lgamma" float,
        digamma "chlo.digamma" float,
    }

    binary! {
        maximum "stablehlo.maximum" ordered,
        minimum "stablehlo.minimum" ordered,
        pow "stablehlo.power" number,
        atan2 "stablehlo.atan2" float,
        next_after "chlo.next_after" float,
        hurwitz_zeta "chlo.zeta" float,
    }

    comparisons! {
        eq "EQ" any,
        ne "NE" any,
        lt "LT" ordered,
        le "LE" ordered,
        gt "GT" ordered,
        ge "GE" ordered,
    }

    pub(super) fn unary(self, function: &str, name: &'static str, domain: fn(DType) -> bool) -> Value {
        require!(domain(self.dtype()), "{function} is not defined for {}", self.dtype());
        emit(name, &[self], "", self.ty())
    }

    fn binary(self, name: &'static str, domain: fn(DType) -> bool, other: impl IntoValue) -> Value {
        let short_name = name.trim_start_matches("stablehlo.");
        require!(domain(self.dtype()), "{short_name} is not defined for {}", self.dtype());
        let mut terms = [self, other.into_value(self.dtype())];
        if matches!(short_name, "add" | "subtract") {
            // XLA computes a cheap value anew in each loop that reads it, and may fuse the multiply-add in only some.
            // A tensor would then differ from itself, and `x == x.max()` could hold nowhere.
            terms = terms.map(Value::rounded);
        }
        let operands = aligned(terms[0], terms[1]);
        emit(name, &operands, "", operands[0].ty())
    }

    pub fn abs(self) -> Value {
        if self.dtype().is_unsigned() || self.dtype() == DType::Bool {
            return self;
        }
        if self.dtype().is_complex() {
            // XLA's own has a multiply-add in some loops and not in others, and the gradient of a norm compares two.
            return self.real().hypot(self.imag());
        }
        emit("stablehlo.abs", &[self], "", self.ty())
    }

    /// The length of a vector of two reals, with no overflow on the way.
    pub fn hypot(self, other: Value) -> Value {
        let (a, b) = (self.abs(), other.abs());
        let (low, high) = (a.minimum(b), a.maximum(b));
        let ratio = low / high;
        let size = high * ((ratio * ratio).sealed() + 1).sqrt();
        size.replace(size.is_nan(), low).replace(a.eq(f64::INFINITY) | b.eq(f64::INFINITY), f64::INFINITY)
    }

    pub fn is_nan(self) -> Value {
        self.ne(self)
    }

    pub fn is_finite(self) -> Value {
        self.abs().lt(f64::INFINITY)
    }

    /// `if self { yes } else { no }` for each element, with all three broadcast.
    pub fn select(self, yes: Value, no: impl IntoValue) -> Value {
        require!(self.dtype() == DType::Bool, "expected a bool condition, got {}", self.dtype());
        let [yes, no] = aligned(yes, no);
        let shape = broadcast_shapes(&self.shape(), &yes.shape());
        let operands = [self, yes, no].map(|operand| operand.broadcast(&shape));
        emit("stablehlo.select", &operands, "", operands[1].ty())
    }

    /// `replacement` where `condition` holds, and this value elsewhere.
    pub fn replace(self, condition: Value, replacement: impl IntoValue) -> Value {
        condition.select(replacement.into_value(self.dtype()), self)
    }

    pub fn real(self) -> Value {
        if !self.dtype().is_complex() {
            return self;
        }
        emit("stablehlo.real", &[self], "", Type::new(self.dtype().real(), &self.shape()))
    }

    pub fn imag(self) -> Value {
        if !self.dtype().is_complex() {
            return self.full_like(0);
        }
        emit("stablehlo.imag", &[self], "", Type::new(self.dtype().real(), &self.shape()))
    }

    /// The complex number with this real part.
    pub fn with_imag(self, imag: impl IntoValue) -> Value {
        require!(matches!(self.dtype(), DType::F32 | DType::F64), "there is no complex type for {}", self.dtype());
        let parts = aligned(self, imag);
        emit("stablehlo.complex", &parts, "", Type::new(self.dtype().complex(), &parts[0].shape()))
    }

    pub fn conj(self) -> Value {
        if self.dtype().is_complex() { self.real().with_imag(-self.imag()) } else { self }
    }

    /// Converts as a C cast does. float8_e4m3fn, which has no infinity, saturates.
    pub fn to(self, dtype: DType) -> Value {
        let from = self.dtype();
        match dtype {
            _ if dtype == from => self,
            DType::Bool => self.ne(0),
            _ if from.is_complex() && !dtype.is_complex() => self.real().to(dtype),
            _ if dtype.is_complex() && !from.is_complex() => self.to(dtype.real()).with_imag(0),
            // XLA would saturate, where a cast to a narrow integer wraps around.
            _ if from.is_float() && dtype.is_int() && dtype.size() < 4 => self.to(DType::I32).to(dtype),
            _ if dtype.is_float() && dtype.size() < 4 && from == DType::F64 => self.to_odd_float32().to(dtype),
            _ if dtype.is_float() && dtype.size() < 4 && from != DType::F32 => self.to(DType::F32).to(dtype),
            _ if dtype.is_float8() => self.to_float8(dtype),
            _ => self.convert(dtype),
        }
    }

    /// A float64 cut short, with the last bit set if anything was lost. Rounding that again is as good as rounding once.
    fn to_odd_float32(self) -> Value {
        let near = self.convert(DType::F32);
        let (back, bits) = (near.convert(DType::F64), near.bitcast(DType::U32));
        let cut = bits - back.abs().gt(self.abs()).to(DType::U32);
        (cut | back.ne(self).to(DType::U32)).bitcast(DType::F32)
    }

    /// From float32. XLA rounds to float16 on the way, so it gets six digits that are odd if anything was lost.
    fn to_float8(self, dtype: DType) -> Value {
        const LOST: i64 = (1 << 18) - 1;
        let bits = self.bitcast(DType::U32);
        let odd = ((bits | ((bits & LOST) + LOST)) & !LOST).bitcast(DType::F32);
        // XLA would make NaN of what overflows, and of a negative number that rounds to a zero with no sign.
        let in_range = match dtype {
            DType::F8E4M3FN => odd.maximum(-dtype.max_finite()).minimum(dtype.max_finite()),
            DType::F8E4M3FNUZ => odd.replace(odd.abs().le(0.5f64.powi(11)), 0),
            DType::F8E5M2FNUZ => odd.replace(odd.abs().le(0.5f64.powi(18)), 0),
            _ => odd,
        };
        in_range.convert(dtype)
    }

    fn convert(self, dtype: DType) -> Value {
        emit("stablehlo.convert", &[self], "", Type::new(dtype, &self.shape()))
    }

    /// This value in the type that its arithmetic is done in.
    pub fn widen(self) -> Value {
        self.to(self.dtype().widened())
    }

    /// The same bits as another integer or float type. A narrower type adds a last dimension; a wider one takes it.
    pub fn bitcast(self, dtype: DType) -> Value {
        let (from, mut shape) = (self.dtype(), self.shape());
        if from == dtype {
            return self;
        }
        if target::has_tpu_rules() && from == DType::F64 {
            return float64::to_bits(self).bitcast(dtype);
        }
        if target::has_tpu_rules() && dtype == DType::F64 {
            return float64::from_bits(self.bitcast(DType::U64));
        }
        if from.size() > dtype.size() {
            shape.push((from.size() / dtype.size()) as i64);
        } else if from.size() < dtype.size() {
            let parts = (dtype.size() / from.size()) as i64;
            require!(shape.pop() == Some(parts), "shape {} of {from} does not pack into {dtype}", self.show());
        }
        emit("stablehlo.bitcast_convert", &[self], "", Type { dtype, shape })
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $name:literal $domain:ident,)*) => {$(
        impl<T: IntoValue> ops::$trait<T> for Value {
            type Output = Value;
            fn $method(self, other: T) -> Value {
                self.binary($name, $domain, other)
            }
        }

        impl ops::$trait<Value> for f64 {
            type Output = Value;
            fn $method(self, other: Value) -> Value {
                constant(other.dtype(), self).binary($name, $domain, other)
            }
        }
    )*};
}

// On bools `+` is or and `*` is and. On integers `/` and `%` round toward zero.
operators! {
    Add add "stablehlo.add" any,
    Sub sub "stablehlo.subtract" number,
    Mul mul "stablehlo.multiply" any,
    Div div "stablehlo.divide" number,
    Rem rem "stablehlo.remainder" real_number,
    BitAnd bitand "stablehlo.and" bitwise,
    BitOr bitor "stablehlo.or" bitwise,
    BitXor bitxor "stablehlo.xor" bitwise,
    Shl shl "stablehlo.shift_left" int,
}

impl<T: IntoValue> ops::Shr<T> for Value {
    type Output = Value;
    fn shr(self, other: T) -> Value {
        let is_unsigned = self.dtype().is_unsigned();
        let name = if is_unsigned { "stablehlo.shift_right_logical" } else { "stablehlo.shift_right_arithmetic" };
        self.binary(name, int, other)
    }
}

impl ops::Neg for Value {
    type Output = Value;
    fn neg(self) -> Value {
        require!(number(self.dtype()), "negation is not defined for bool: use ~ to invert a mask");
        emit("stablehlo.negate", &[self], "", self.ty())
    }
}

impl ops::Not for Value {
    type Output = Value;
    fn not(self) -> Value {
        require!(bitwise(self.dtype()), "bitwise not is not defined for {}", self.dtype());
        emit("stablehlo.not", &[self], "", self.ty())
    }
}
