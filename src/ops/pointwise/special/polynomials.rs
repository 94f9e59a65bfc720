//! Orthogonal polynomials, whose degree is a tensor too.

use super::*;

pub fn register(t: &mut Table) {
    // The four kinds differ only in their polynomial of degree 1: `slope * x + offset`.
    for (kind, slope, offset) in [("t", 1.0, 0.0), ("u", 2.0, 0.0), ("v", 2.0, -1.0), ("w", 2.0, 1.0)] {
        let of = move |x: Value, n: Value| chebyshev(x, n, slope * x + offset);
        polynomial(t, &format!("chebyshev_polynomial_{kind}"), of);
        polynomial(t, &format!("shifted_chebyshev_polynomial_{kind}"), move |x, n| of(x + x - 1, n));
    }
    polynomial(t, "hermite_polynomial_h", |x, n| hermite(x, n, 2.0));
    polynomial(t, "hermite_polynomial_he", |x, n| hermite(x, n, 1.0));
    polynomial(t, "laguerre_polynomial_l", |x, n| {
        let (x, n) = (cancelling(x), n.replace(x.eq(0), n.minimum(0)));
        recurrence(n, 1.0 - x, |k, last, before| ((k + k + (1.0 - x)) * last - k * before) / (k + 1))
    });
    polynomial(t, "legendre_polynomial_p", |x, n| {
        let n = n.replace(x.abs().eq(1) & n.gt(0), n % 2);
        recurrence(n, x, |k, last, before| ((k + k + 1) * x * last - k * before) / (k + 1))
    });
}

/// `f` takes `x` and a whole degree of one shape. A negative degree gives 0, and so does one that is not an int64.
fn polynomial(t: &mut Table, name: &str, f: impl Fn(Value, Value) -> Value + Send + Sync + 'static) {
    t.pointwise(format!("special_{name}(Tensor x, Tensor n) -> Tensor"), move |x: Operand, n: Operand| {
        on_reals([x, n], |[x, n]| {
            let shape = broadcast_shapes(&x.shape(), &n.shape());
            let n = n.abs().lt(2f64.powi(63)).select(floats::trunc(n), -1).broadcast(&shape);
            f(x.broadcast(&shape), n).to(x.dtype()).replace(n.lt(0), 0)
        })
    });
}

/// Term `n` of the sequence 1, `first`, ..., where `next` takes `k` and the terms `k` and `k - 1`.
fn recurrence(n: Value, first: Value, next: impl FnOnce(Value, Value, Value) -> Value) -> Value {
    // A sequence that overflows is soon NaN, and then stays so.
    let is_pending = |state: &[Value]| state[0].to(n.dtype()).lt(n) & !state[1].is_nan();
    let step = |state: &[Value]| {
        let (k, last, before) = (state[0], state[1], state[2]);
        vec![k + 1, is_pending(state).select(next(k.to(last.dtype()), last, before), last), last]
    };
    let goes_on = |state: &[Value]| is_pending(state).any(&n.dims()) & state[0].lt(i32::MAX);
    hlo::while_loop(&[constant(I32, 1), first, first.full_like(1)], goes_on, step)[1].replace(n.eq(0), 1)
}

/// For a recurrence whose terms are far larger than their difference. In float32 its last digits would depend on which
/// products XLA fuses with a sum.
fn cancelling(x: Value) -> Value {
    x.to(F64)
}

fn hermite(x: Value, n: Value, scale: f64) -> Value {
    // PyTorch gives up at degrees where nearly every value overflows.
    let is_too_high = n.gt(if x.dtype() == F64 { 512 } else { 128 });
    let x = cancelling(x);
    let next = |k: Value, last: Value, before: Value| scale * x * last - scale * k * before;
    recurrence(n.replace(is_too_high, 0), scale * x, next).replace(is_too_high, NAN)
}

fn chebyshev(x: Value, n: Value, first: Value) -> Value {
    // Within [-1, 1] the recurrence never overflows, so a very high degree takes the closed form. That multiplies the
    // angle's rounding error by the degree, but the recurrence loses more near the ends.
    let (is_closed, angle) = (x.abs().le(1) & (n.gt(1024) | (n.gt(32) & x.abs().gt(0.95))), x.acos());
    let inside = (n * angle).cos() + (first - x) * (n * angle).sin() / angle.sin();
    let at_ends = x.pow(n) * (1.0 + n * (x * first - 1));
    let stepped = recurrence(n.replace(is_closed, 0), first, |_, last, before| (x + x) * last - before);
    is_closed.select(x.abs().eq(1).select(at_ends, inside), stepped)
}
