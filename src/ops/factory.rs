//! Ops that make a tensor from numbers: constants, ranges and patterns.

use super::prelude::*;

/// The parameters with which most factories end.
pub const OPTIONS: &str = "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None";
/// [`OPTIONS`] for a factory whose default is int64.
pub const LONG_OPTIONS: &str =
    "ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None";

pub fn register(t: &mut Table) {
    constants(t);
    ranges(t);
    t.op(format!("eye(SymInt n, *, {OPTIONS}) -> Tensor"), |n: i64, dtype: Option<DType>| eye(n, n, dtype));
    t.op(format!("eye.m(SymInt n, SymInt m, *, {OPTIONS}) -> Tensor"), eye);
    for (name, is_lower) in [("tril_indices", true), ("triu_indices", false)] {
        t.op(
            format!("{name}(int row, int col, int offset=0, *, {LONG_OPTIONS}) -> Tensor"),
            move |rows: i64, columns: i64, offset: i64, dtype: Option<DType>| {
                let dtype = dtype.unwrap_or(I64);
                require!(matches!(dtype, I32 | I64), "expected dtype int32 or int64, got {dtype}");
                triangle(rows, columns, offset, is_lower).to(dtype)
            },
        );
    }
}

pub fn or_default(dtype: Option<DType>) -> DType {
    dtype.unwrap_or_else(default_dtype)
}

fn constants(t: &mut Table) {
    let like = format!("{OPTIONS}, MemoryFormat? memory_format=None");
    for (name, value) in [("zeros", 0), ("ones", 1), ("_efficientzerotensor", 0)] {
        t.op(format!("{name}(SymInt[] size, *, {OPTIONS}) -> Tensor"), move |size: Vec<i64>, dtype: Option<DType>| {
            full(or_default(dtype), &size, value)
        });
    }
    for (name, value) in [("zeros_like", 0), ("ones_like", 1)] {
        t.op(format!("{name}(Tensor self, *, {like}) -> Tensor"), move |x: Value, dtype: Option<DType>| {
            full(dtype.unwrap_or(x.dtype()), &x.shape(), value)
        })
        .layout(Layout::Like("self"));
    }
    t.op(
        format!("full(SymInt[] size, Scalar fill_value, *, {OPTIONS}) -> Tensor"),
        |size: Vec<i64>, value: Number, dtype: Option<DType>| {
            value.checked(dtype.unwrap_or(value.dtype())).broadcast(&size)
        },
    );
    t.op(
        format!("full_like(Tensor self, Scalar fill_value, *, {like}) -> Tensor"),
        |x: Value, value: Number, dtype: Option<DType>| value.checked(dtype.unwrap_or(x.dtype())).broadcast(&x.shape()),
    )
    .layout(Layout::Like("self"));
    t.op(format!("scalar_tensor(Scalar s, *, {OPTIONS}) -> Tensor"), |value: Number, dtype: Option<DType>| {
        // As on the CPU, a number too great for a narrow float becomes infinite: masks rely on it.
        value.checked(or_default(dtype).widened()).to(or_default(dtype))
    });
}

fn ranges(t: &mut Table) {
    t.op(format!("arange(Scalar end, *, {OPTIONS}) -> Tensor"), |end: Number, dtype: Option<DType>| {
        let range = arange(Number::fixed(0), end, Number::fixed(1), dtype);
        growing_range(range).unwrap_or(range)
    })
    .room(RoomUse::Counts);
    t.op(
        format!("arange.start(Scalar start, Scalar end, *, {OPTIONS}) -> Tensor"),
        |start: Number, end: Number, dtype: Option<DType>| arange(start, end, Number::fixed(1), dtype),
    );
    t.op(format!("arange.start_step(Scalar start, Scalar end, Scalar step=1, *, {OPTIONS}) -> Tensor"), arange);
    t.op(
        format!("range.step(Scalar start, Scalar end, Scalar step=1, *, {OPTIONS}) -> Tensor"),
        |start: Number, end: Number, step: Number, dtype: Option<DType>| {
            let length = |[start, end, step]: [Scalar; 3]| {
                (((end.real() - start.real()) / step.real()) as i128).saturating_add(1)
            };
            progression([start, end, step], length, or_default(dtype))
        },
    );

    let ends = [("Scalar", "Scalar"), ("Scalar", "Tensor"), ("Tensor", "Scalar"), ("Tensor", "Tensor")];
    for (start, end) in ends {
        let overload = if (start, end) == ends[0] { String::new() } else { format!(".{start}_{end}") };
        let head = format!("{overload}({start} start, {end} end, int steps");
        t.op(
            format!("linspace{head}, *, {OPTIONS}) -> Tensor"),
            |start: Operand, end: Operand, steps: i64, dtype: Option<DType>| {
                let dtype = spacing_dtype(start, end, dtype);
                spaced(start.to(dtype), end.to(dtype), steps).to(dtype)
            },
        );
        t.op(
            format!("logspace{head}, float base=10.0, *, {OPTIONS}) -> Tensor"),
            |start: Operand, end: Operand, steps: i64, base: Number, dtype: Option<DType>| {
                let dtype = spacing_dtype(start, end, dtype);
                // The CPU rounds the ends to `dtype`, unless there is only one point.
                let ends = if steps == 1 { spacing_precision(dtype) } else { dtype };
                let exponents = spaced(start.to(ends), end.to(ends), steps);
                base.to(exponents.dtype()).pow(exponents).to(dtype)
            },
        );
    }
}

fn arange(start: Number, end: Number, step: Number, dtype: Option<DType>) -> Value {
    let is_whole = [start, end, step].iter().all(|number| number.category() <= Category::Int);
    let length = move |[start, end, step]: [Scalar; 3]| {
        if is_whole {
            (end.int() - start.int()).unsigned_abs().div_ceil(step.int().unsigned_abs()) as i128
        } else {
            ((end.real() - start.real()) / step.real()).ceil() as i128
        }
    };
    progression([start, end, step], length, dtype.unwrap_or(if is_whole { I64 } else { default_dtype() }))
}

/// `start`, `start + step` and so on. Only the length enters the key, so positions that advance share one program.
fn progression(
    range: [Number; 3],
    length: impl Fn([Scalar; 3]) -> i128 + Send + Sync + 'static,
    dtype: DType,
) -> Value {
    let [start, end, step] = range;
    require!(dtype != Bool, "it is not implemented for bool");
    if Number::observe(range, |range| range.iter().any(|n| n.imag() != 0.0)) {
        reject!(Unsupported, "a range that leaves the real line")
    }
    require!(step.test(|step| step.abs() > 0.0), "step must be nonzero");
    require!(start.test(f64::is_finite) && end.test(f64::is_finite), "unsupported range: {start} -> {end}");
    let advances =
        Number::observe(range, |[start, end, step]| (end.real() - start.real()) * step.real().signum() >= 0.0);
    require!(advances, "upper bound and lower bound inconsistent with step sign");
    let length = Number::observe(range, length);
    require!(length < 1 << 59, "invalid size, possible overflow?");
    (positions(length as i64, dtype.real().widened()) * step + start).to(dtype)
}

/// The same `range` of integers from 0, with room.
fn growing_range(range: Value) -> Option<Value> {
    if !Padded::is_allowed() || range.numel() < 2 || !matches!(range.dtype(), I32 | I64) {
        return None;
    }
    let padded = Padded::tight(range, 0).reserve(range.numel())?;
    Some(Padded { value: positions(padded.capacity(), range.dtype()), ..padded }.cleared().trimmed())
}

fn positions(length: i64, dtype: DType) -> Value {
    iota(index_dtype(length), &[length], 0).to(dtype)
}

fn spacing_dtype(start: Operand, end: Operand, dtype: Option<DType>) -> DType {
    let (start_rank, end_rank) = (start.shape().len(), end.shape().len());
    require!(
        start_rank + end_rank == 0,
        "it only supports 0-dimensional start and end tensors, but got {start_rank} and {end_rank} dimension(s)"
    );
    let is_complex = start.dtype().is_complex() || end.dtype().is_complex();
    let dtype = dtype.unwrap_or(if is_complex { default_dtype().complex() } else { default_dtype() });
    require!(dtype.is_complex() || !is_complex, "inferred dtype is complex, which can't be safely cast to {dtype}");
    require!(dtype != Bool, "it is not implemented for bool");
    dtype
}

/// Points that become integers are truncated, which shows every rounding error: they need PyTorch's precision.
fn spacing_precision(dtype: DType) -> DType {
    if dtype.is_int() { F64 } else { dtype.widened() }
}

/// Evenly spaced points. Each is measured from the nearer end, so both ends are exact.
fn spaced(start: Value, end: Value, steps: i64) -> Value {
    require!(steps >= 0, "number of steps must be non-negative, got {steps}");
    let dtype = spacing_precision(start.dtype());
    let (start, end, index) = (start.to(dtype), end.to(dtype), positions(steps, index_dtype(steps)));
    if steps <= 1 {
        return start.broadcast(&[steps]);
    }
    let step = (end - start) / Number::fixed(steps - 1);
    index.lt(steps / 2).select(start + step * index.to(dtype), end + step * (index - (steps - 1)).to(dtype))
}

fn eye(rows: i64, columns: i64, dtype: Option<DType>) -> Value {
    require!(rows >= 0, "n must be greater or equal to 0, got {rows}");
    require!(columns >= 0, "m must be greater or equal to 0, got {columns}");
    let index = |dim| iota(index_dtype(rows.max(columns)), &[rows, columns], dim);
    index(0).eq(index(1)).to(or_default(dtype))
}

/// The rows and the columns of the elements on one side of a diagonal, and on it.
fn triangle(rows: i64, columns: i64, offset: i64, is_lower: bool) -> Value {
    require!(rows >= 0, "row must be non-negative, got {rows}");
    require!(columns >= 0, "col must be non-negative, got {columns}");
    if rows.saturating_add(columns).max(rows.saturating_mul(columns)) >= i32::MAX.into() {
        reject!(Unsupported, "a matrix of {rows} by {columns} is too large: it must have under 2^31 elements")
    }
    // Row `i` has `i + shift` columns, or as many as there are, left of the triangle's edge.
    let shift = offset.clamp(-rows - 1, columns) + i64::from(is_lower);
    let left_above = |row: i64| {
        let (begun, partial) = ((row + shift).max(0), (row + shift).clamp(0, columns));
        partial * (partial - 1) / 2 + (begun - partial) * columns
    };
    let left = left_above(rows) - left_above(0);
    let count = if is_lower { left } else { rows * columns - left };
    let edges = (iota(I32, &[rows], 0) + shift).maximum(0).minimum(columns);
    let (lengths, limits) = if is_lower { (edges, edges) } else { (-edges + columns, edges.full_like(columns)) };

    let ends = lengths.scan(0, 0, |a, b| a + b);
    let finished = full(I32, &[count + 1], 0).scatter(&[0], &[ends], ends.full_like(1), |a, b| a + b);
    let row = finished.narrow(0, 0, count).scan(0, 0, |a, b| a + b);
    stack(&[row, iota(I32, &[count], 0) + (limits - ends).gather(&[0], &[row])], 0)
}
