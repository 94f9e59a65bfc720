//! The negative log likelihood of a class for each sample, or for each pixel.

use super::{Reduction, class_weights};
use crate::ops::indexing::Places;
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    let parameters = "Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index";
    for (name, ranks) in [("nll_loss", &[1, 2][..]), ("nll_loss2d", &[4])] {
        t.op(
            format!("{name}_forward({parameters}) -> (Tensor output, Tensor total_weight)"),
            move |x, target, weight, reduction, ignored| {
                Labels::new(x, ranks, target, weight, ignored).loss(x, Reduction::from_code(reduction))
            },
        );
        t.op(
            format!("{name}_backward(Tensor grad_output, {parameters}, Tensor total_weight) -> Tensor"),
            move |grad, x, target, weight, reduction, ignored, total| {
                Labels::new(x, ranks, target, weight, ignored).gradient(grad, x, Reduction::from_code(reduction), total)
            },
        );
    }
}

/// Checked targets. Each field is shaped as the input less its dimension of classes.
struct Labels {
    class_dim: usize,
    classes: Value,
    is_ignored: Value,
    weights: Value,
}

impl Labels {
    fn new(x: Value, ranks: &[usize], target: Value, weight: Option<Value>, ignore_index: i64) -> Self {
        require_float(x);
        require!(ranks.contains(&x.rank()), "expected an input whose rank is in {ranks:?}, got shape {}", x.show());
        require!(matches!(target.dtype(), I64 | U8), "expected target dtype int64 or uint8, got {}", target.dtype());
        let class_dim = usize::from(x.rank() > 1);
        let mut shape = x.shape();
        let count = shape.remove(class_dim);
        let fits = target.shape() == shape || (shape.is_empty() && target.shape()[..] == [1]);
        require!(fits, "size mismatch (got input: {}, target: {})", x.show(), target.show());

        let target = target.reshape(&shape).to(I64);
        let is_ignored = target.eq(ignore_index);
        let is_bad = !is_ignored & (target.lt(0) | target.ge(count));
        check(is_bad, target, ErrorKind::OutOfRange, format!("Target {{}} is out of bounds for {count} classes"));
        let classes = target.to(index_dtype(count));
        let weights = class_weights(weight, x, count, classes).replace(is_ignored, 0);
        Self { class_dim, classes, is_ignored, weights }
    }

    fn loss(&self, x: Value, reduction: Reduction) -> (Value, Value) {
        let picked = Places::elements(self.class_dim, self.classes.unsqueeze(self.class_dim)).read(x);
        let losses = (-picked.squeeze(self.class_dim).widen() * self.weights).replace(self.is_ignored, 0);
        // A few weights repeat, so their roundings would all go one way. Their leading bits add exactly.
        let leading =
            if self.weights.dtype() == F32 { (self.weights.bitcast(I32) & -4096).bitcast(F32) } else { self.weights };
        let rest = (self.weights - leading).replace(!leading.is_finite(), 0);
        let total = leading.sum(&losses.dims()).sealed() + rest.sum(&losses.dims());
        let (loss, total) = match reduction {
            Reduction::None if x.rank() > 1 => (losses, total.full_like(0)),
            Reduction::Mean => (losses.sum(&losses.dims()) / total, total),
            _ => (losses.sum(&losses.dims()), total),
        };
        (loss.to(x.dtype()), total.to(x.dtype()))
    }

    /// A comparison with every class fuses into the softmax's gradient, where a scatter would not.
    fn gradient(&self, grad: Value, x: Value, reduction: Reduction, total: Value) -> Value {
        require_same_dtype(&[x, grad, total]);
        require!(total.numel() == 1, "expected total_weight to be a single element tensor, got {}", total.show());
        let grad = reduction.spread(grad.widen(), &self.classes.shape());
        let mut total = total.widen().reshape(&[]);
        if x.dtype() == F16 {
            // It cannot count more than 65504 targets, and would make their gradients zero.
            total = total.is_finite().select(total, self.weights.sum(&self.weights.dims()));
        }
        let grad = if reduction == Reduction::Mean { grad / total } else { grad };
        let slopes = (-grad * self.weights).replace(self.is_ignored, 0).to(x.dtype());
        let is_target =
            iota(self.classes.dtype(), &x.shape(), self.class_dim).eq(self.classes.unsqueeze(self.class_dim));
        is_target.select(slopes.unsqueeze(self.class_dim), 0)
    }
}
