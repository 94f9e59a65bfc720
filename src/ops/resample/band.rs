//! Products of one dimension with a banded matrix that is known on the host.
//!
//! The band's pixels are sliced or gathered. A dense product would let one infinity turn a whole row to NaN.

use crate::hlo::constants;
use crate::ops::pooling::read_windows;
use crate::ops::prelude::*;

/// Enough for a cubic filter along the longest dimension. A scale that is at odds with the sizes can ask for far more.
const MOST_WEIGHTS: i64 = 1 << 26;

/// Refuses a table of weights that the host could not hold.
pub fn require_room(rows: i64, width: i64) {
    if rows * width > MOST_WEIGHTS {
        reject!(
            Unsupported,
            "resizing with {width} weights for each of {rows} pixels: the most is {MOST_WEIGHTS} in all"
        )
    }
}

/// The weights of the consecutive old pixels that make a new one.
#[derive(Clone, Default)]
pub struct Row {
    pub start: i64,
    pub weights: Vec<f64>,
}

impl Row {
    /// Adds a pixel that is the last one, or the one after it.
    pub fn add(&mut self, pixel: i64, weight: f64) {
        if self.weights.is_empty() {
            self.start = pixel;
        }
        self.weights.resize((pixel - self.start + 1) as usize, 0.0);
        self.weights[(pixel - self.start) as usize] += weight;
    }

    fn weight(&self, pixel: i64) -> Option<f64> {
        self.weights.get(usize::try_from(pixel - self.start).ok()?).copied()
    }
}

pub struct Band {
    pub rows: Vec<Row>,
    /// The number of old pixels.
    pub columns: i64,
}

impl Band {
    pub fn transposed(&self) -> Self {
        let mut rows = vec![Row::default(); self.columns as usize];
        for (new, row) in (0..).zip(&self.rows) {
            (row.start..).zip(&row.weights).for_each(|(old, &weight)| rows[old as usize].add(new, weight));
        }
        Self { rows, columns: self.rows.len() as i64 }
    }

    pub fn apply(&self, x: Value, dim: usize) -> Value {
        require_room(self.rows.len() as i64, self.width());
        self.by_slices(x, dim).unwrap_or_else(|| self.by_gather(x, dim))
    }

    /// In fixed point, as PyTorch and Pillow resize uint8: weights have as many bits as an int16 has room for.
    pub fn apply_to_bytes(mut self, x: Value, dim: usize) -> Value {
        let greatest = self.rows.iter().flat_map(|row| &row.weights).fold(0.0, |a: f64, &b| a.max(b));
        let bits = (1..=22).take_while(|&bits| (greatest * 2f64.powi(bits)).round() < 32768.0).last().unwrap_or(1);
        for weight in self.rows.iter_mut().flat_map(|row| &mut row.weights) {
            *weight = (*weight * 2f64.powi(bits)).round();
        }
        ((self.apply(x.to(I32), dim) + (1 << (bits - 1))).maximum(0) >> bits).minimum(255).to(U8)
    }

    fn width(&self) -> i64 {
        self.rows.iter().map(|row| row.weights.len() as i64).max().unwrap_or(1)
    }

    fn by_gather(&self, x: Value, dim: usize) -> Value {
        let dtype = index_dtype(self.columns + self.width());
        let starts = constants(dtype, self.rows.iter().map(|row| row.start)).unsqueeze(1);
        let positions = (starts + iota(dtype, &[self.width()], 0)).minimum(self.columns - 1);
        self.weigh(read_windows(x, dim, positions), dim, |new| self.rows[new as usize].start)
    }

    /// For a band whose slope is near a whole factor. On a TPU a gather costs many times as much.
    fn by_slices(&self, x: Value, dim: usize) -> Option<Value> {
        let count = self.rows.len() as i64;
        let factor = |a: i64, b: i64| ((a + b / 2) / b).max(1);
        let (repeats, step) = (factor(count, self.columns), factor(self.columns, count));
        let diagonal = |new: i64| new / repeats * step;
        let filled = || (0..).zip(&self.rows).filter(|(_, row)| !row.weights.is_empty());
        let first = filled().map(|(new, row)| row.start - diagonal(new)).min()?;
        let end = filled().map(|(new, row)| row.start + row.weights.len() as i64 - diagonal(new)).max()?;
        if end - first > self.width() + 2 * step {
            return None;
        }

        let (blocks, before) = ((count - 1) / repeats + 1, (-first).max(0));
        let padded = x.pad_dim(dim, before, (end + blocks * step - 1 - self.columns).max(0), 0);
        let shape = |sizes: &[i64]| [&x.shape()[..dim], sizes, &x.shape()[dim + 1..]].concat();
        let terms = (first..end).step_by(step as usize).map(|offset| {
            let width = step.min(end - offset);
            let windows = padded.narrow(dim, before + offset, blocks * step).reshape(&shape(&[blocks, 1, step]));
            let windows = windows.narrow(dim + 2, 0, width).broadcast(&shape(&[blocks, repeats, width]));
            let windows = windows.reshape(&shape(&[blocks * repeats, width])).narrow(dim, 0, count);
            self.weigh(windows, dim, |new| diagonal(new) + offset)
        });
        terms.reduce(|a, b| a + b)
    }

    /// Sums `windows`, in which each new pixel along `dim` has a dimension of the old ones from its `start` on.
    fn weigh(&self, windows: Value, dim: usize, start: impl Fn(i64) -> i64) -> Value {
        let (count, width) = (windows.size(dim), windows.size(dim + 1));
        let within = |new: i64| (start(new)..start(new) + width).map(move |old| self.rows[new as usize].weight(old));
        let weights: Vec<Option<f64>> = (0..count).flat_map(within).collect();
        let spread = |table: Value| table.reshape(&[count, width]).broadcast_in(&windows.shape(), &[dim, dim + 1]);
        let mut terms = windows;
        if weights.iter().flatten().any(|&weight| weight != 1.0) {
            terms = terms * spread(constants(terms.dtype(), weights.iter().map(|weight| weight.unwrap_or(0.0))));
        }
        if weights.contains(&None) {
            terms = spread(constants(Bool, weights.iter().map(Option::is_some))).select(terms, 0);
        }
        if width == 1 { terms.squeeze(dim + 1) } else { terms.sum(&[dim + 1]) }
    }
}
