//! Counts of the values that fall in each bin. A bin holds its left edge, and the last one its right edge too.

use super::search::insertion_points;
use crate::ops::indexing::{Merge, Places};
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    t.op("bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor", bincount);
    t.op("histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor", histc);

    let options = "Tensor? weight=None, bool density=False";
    let with_edges = "(Tensor hist, Tensor bin_edges)";
    let column = |x: Value| x.reshape(&[x.numel(), 1]);
    let flat = move |x, edges, weight: Option<Value>, density| {
        (histogram(column(x), vec![edges], weight.map(Value::flatten), density), edges)
    };
    t.op(format!("histogram.bins_tensor(Tensor self, Tensor bins, *, {options}) -> {with_edges}"), flat);
    t.op(
        format!("histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, {options}) -> {with_edges}"),
        move |x, bins, range, weight, density| flat(x, even_edges(column(x), vec![bins], range)[0], weight, density),
    );

    let even = format!("Tensor self, int[] bins, *, float[]? range=None, {options}");
    t.op(format!("_histogramdd_bin_edges({even}) -> Tensor[]"), |x, bins, range, _: Unused, _: Unused| {
        even_edges(x, bins, range)
    });
    t.op(format!("_histogramdd_from_bin_cts({even}) -> Tensor"), |x, bins, range, weight, density| {
        histogram(x, even_edges(x, bins, range), weight, density)
    });
    t.op(format!("_histogramdd_from_bin_tensors(Tensor self, Tensor[] bins, *, {options}) -> Tensor"), histogram);
}

/// The total weight, or the count, at each place in an array of `shape`. Places beyond its end are dropped.
fn tally(shape: &[i64], places: &[Value], weights: Option<Value>) -> Value {
    let weights = weights.map_or_else(|| constant(index_dtype(places[0].numel()), 1), Value::widen);
    Places::new((0..shape.len()).collect(), places).write(full(weights.dtype(), shape, 0), weights, Merge::Sum)
}

fn bincount(x: Value, weights: Option<Value>, minlength: i64) -> Value {
    const EXPECTED: &str = "only supports 1-d non-negative integral inputs";
    require!(minlength >= 0, "minlength should be >= 0, got {minlength}");
    require!(x.rank() == 1 && x.dtype().is_int(), "{EXPECTED}, got {} of shape {}", x.dtype(), x.show());
    if x.numel() == 0 {
        return full(I64, &[minlength], 0);
    }
    let weights = weights.map(|weights| {
        require!(weights.shape() == x.shape(), "weights should be 1-d and have the same length as input");
        weights.to(if weights.dtype() == F32 { F32 } else { F64 })
    });
    let x = x.to(I64);
    let last = read_size(x.max(&[0]).maximum(minlength - 1).replace(x.lt(0).any(&[0]), -1));
    require!(last >= 0, "{EXPECTED}, got a negative one");
    let size = last.saturating_add(1);
    tally(&[size], &[x.to(index_dtype(size))], weights).to(weights.map_or(I64, Value::dtype))
}

fn require_bins(bins: i64) {
    require!(bins > 0, "bins must be > 0, but got {bins}");
    hlo::check_sizes(&[bins]).or_reject();
}

/// The outer edges: those given, else the extremes of `x`, moved apart by `margin` if they are equal.
fn outer_edges(x: Value, given: Option<[Number; 2]>, margin: f64) -> [Value; 2] {
    let [low, high] = match given {
        Some(range @ [low, high]) => {
            require!(low.test(f64::is_finite) && high.test(f64::is_finite), "range of [{low}, {high}] is not finite");
            let is_ordered = Number::observe(range, |[low, high]| low.real() <= high.real());
            require!(is_ordered, "max must be larger than min, got [{low}, {high}]");
            range.map(|edge| edge.to(x.dtype()))
        }
        None if x.numel() == 0 => [0, 1].map(|edge| constant(x.dtype(), edge)),
        None => {
            if x.dtype().is_float() {
                let is_bad = !x.is_finite();
                check(is_bad, is_bad, ErrorKind::InvalidArgument, "the range of the input is not finite");
            }
            [x.min(&x.dims()), x.max(&x.dims())]
        }
    };
    // A large number would absorb the margin.
    let epsilon = if x.dtype() == F64 { f64::EPSILON } else { f32::EPSILON.into() };
    let margin = low.eq(high).select((low.abs() * epsilon).maximum(margin), 0);
    [low - margin, high + margin]
}

/// Takes integers too, as on CUDA, where mixtures of experts count their tokens with it.
fn histc(x: Value, bins: i64, min: Number, max: Number) -> Value {
    require!(x.dtype().is_float() || x.dtype().is_int(), "expected real numbers, got {}", x.dtype());
    require_bins(bins);
    let values = if x.dtype().is_int() { x.to(I64) } else { x.widen() };
    let is_given = Number::observe([min, max], |[min, max]| min.real() != max.real());
    let [low, high] = outer_edges(values, is_given.then_some([min, max]), 1.0);
    let bin = ((values - low) * bins / (high - low)).to(index_dtype(bins)).minimum(bins - 1);
    tally(&[bins], &[(values.ge(low) & values.le(high)).select(bin, bins)], None).to(x.dtype())
}

/// The coordinates of the points that run along the last dimension of `x`.
fn coordinates(x: Value, binned: usize) -> Vec<Value> {
    require_float(x);
    require!(x.rank() >= 2, "input tensor should have at least 2 dimensions, got shape {}", x.show());
    let (last, count) = (x.rank() - 1, x.size(x.rank() - 1));
    require!(count > 0 && count == binned as i64, "expected bins for each of {count} dimensions, got {binned}");
    (0..count).map(|at| x.widen().at(last, at)).collect()
}

fn even_edges(x: Value, bins: Vec<i64>, range: Option<Vec<Number>>) -> Vec<Value> {
    if let Some(range) = &range {
        require!(range.len() == 2 * bins.len(), "range should have {} elements, got {}", 2 * bins.len(), range.len());
    }
    let edges = |(at, values): (usize, Value)| {
        let bins = bins[at];
        require_bins(bins);
        let [low, high] = outer_edges(values, range.as_ref().map(|range| [range[2 * at], range[2 * at + 1]]), 0.5);
        let (index, step) = (iota(low.dtype(), &[bins + 1], 0), (high - low) / Number::fixed(bins));
        // Each half counts from its own end, which is then exact.
        index.lt((bins + 1) / 2).select(low + step * index, high + step * (index - bins)).to(x.dtype())
    };
    coordinates(x, bins.len()).into_iter().enumerate().map(edges).collect()
}

fn histogram(x: Value, edges: Vec<Value>, weight: Option<Value>, density: bool) -> Value {
    let coordinates = coordinates(x, edges.len());
    require_same_dtype(&[&[x], &edges[..], weight.as_slice()].concat());
    if let Some(weight) = weight {
        require!(weight.shape() == coordinates[0].shape(), "expected a weight for each point, got {}", weight.show());
    }
    let bin = |(values, edges): (Value, &Value)| {
        require!(edges.rank() == 1, "bins tensor should have one dimension, got shape {}", edges.show());
        let (edges, bins) = (edges.widen(), edges.size(0) - 1);
        require_bins(bins);
        let is_inside = values.ge(edges.at(0, 0)) & values.le(edges.at(0, bins));
        is_inside.select(insertion_points(edges.narrow(0, 1, bins - 1), values, true), bins)
    };
    let places: Vec<Value> = coordinates.into_iter().zip(&edges).map(bin).collect();
    let shape: Shape = edges.iter().map(|edges| edges.size(0) - 1).collect();
    let totals = tally(&shape, &places, weight).to(x.dtype().widened());
    if !density {
        return totals.to(x.dtype());
    }
    let per_width = |density: Value, (dim, edges): (usize, &Value)| {
        let [left, right] = [0, 1].map(|start| edges.widen().narrow(0, start, shape[dim]));
        density / (right - left).broadcast_in(&shape, &[dim])
    };
    edges.iter().enumerate().fold(totals / totals.sum(&totals.dims()), per_width).to(x.dtype())
}
