//! An image's patches as the columns of a matrix, and back.

use super::windows::per_dim;
use super::{first_spatial, resized};
use crate::ops::prelude::*;

/// Each is a few ops of the program.
const MOST_SLICES: i64 = 4096;

const OPTIONS: &str = "int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride";

pub fn register(t: &mut Table) {
    t.op(format!("im2col(Tensor self, {OPTIONS}) -> Tensor"), |x, kernel, dilation, padding, stride| {
        im2col(x, [kernel, dilation, padding, stride])
    });
    t.op(
        format!("col2im(Tensor self, SymInt[2] output_size, {OPTIONS}) -> Tensor"),
        |x, sizes: Vec<i64>, kernel, dilation, padding, stride| {
            col2im(x, &per_dim("output_size", &sizes, 2, 0), [kernel, dilation, padding, stride])
        },
    );
}

/// Evenly spaced positions.
#[derive(Clone, Copy)]
struct Run {
    count: i64,
    step: i64,
}

impl Run {
    /// From the first position to the last, with both.
    fn span(self) -> i64 {
        (self.count - 1) * self.step + 1
    }

    fn read(self, x: Value, dim: usize, start: i64) -> Value {
        x.slice(dim, start, start + self.span(), self.step)
    }

    /// The transpose of [`Self::read`]: the elements at their positions among `size` zeros.
    fn place(self, x: Value, dim: usize, start: i64, size: i64) -> Value {
        let mut paddings = vec![(0, 0, 0); x.rank()];
        paddings[dim] = (start, size - start - self.span(), self.step - 1);
        x.pad(constant(x.dtype(), 0), &paddings)
    }
}

/// The patches along one dimension.
#[derive(Clone, Copy)]
struct Patches {
    size: i64,
    padding: i64,
    /// The elements of a patch, then the patches' first elements. A position is the sum of one from each.
    runs: [Run; 2],
}

impl Patches {
    /// Those of the rows, then of the columns.
    fn new(sizes: &[i64], [kernel, dilation, padding, stride]: [Vec<i64>; 4]) -> [Self; 2] {
        let (kernel, dilation) = (per_dim("kernel size", &kernel, 2, 1), per_dim("dilation", &dilation, 2, 1));
        let (padding, stride) = (per_dim("padding", &padding, 2, 0), per_dim("stride", &stride, 2, 1));
        [0, 1].map(|at| {
            let elements = Run { count: kernel[at], step: dilation[at] };
            let room = sizes[at] + 2 * padding[at] - elements.span();
            require!(
                room >= 0,
                "no sliding block of size {} fits in an image of size {}",
                Tuple(&kernel),
                Tuple(sizes)
            );
            let corners = Run { count: room / stride[at] + 1, step: stride[at] };
            if elements.count.min(corners.count) > MOST_SLICES {
                reject!(Unsupported, "more than {MOST_SLICES} blocks of more than {MOST_SLICES} elements along a side")
            }
            Self { size: sizes[at], padding: padding[at], runs: [elements, corners] }
        })
    }

    /// Which of the runs is the shorter, that run, and the other. There is a slice for each position of the shorter.
    fn slices(self) -> (usize, Run, Run) {
        let shorter = usize::from(self.runs[1].count < self.runs[0].count);
        (shorter, self.runs[shorter], self.runs[1 - shorter])
    }

    /// Replaces `dim` by a dimension for each run.
    fn read(self, x: Value, dim: usize) -> Value {
        let ((shorter, few, many), x) = (self.slices(), x.pad_dim(dim, self.padding, self.padding, 0));
        stack(&(0..few.count).map(|at| many.read(x, dim, at * few.step)).collect::<Vec<_>>(), dim + shorter)
    }

    /// The transpose of [`Self::read`].
    fn add(self, x: Value, dim: usize) -> Value {
        let ((shorter, few, many), padded) = (self.slices(), self.size + 2 * self.padding);
        let placed = (0..few.count).map(|at| many.place(x.at(dim + shorter, at), dim, at * few.step, padded));
        placed.reduce(|a, b| a + b).expect("a run is not empty").narrow(dim, self.padding, self.size)
    }
}

fn im2col(x: Value, options: [Vec<i64>; 4]) -> Value {
    let first = first_spatial(x, 2);
    require!(x.size(first - 1) > 0, "expected at least one channel, got shape {}", x.show());
    let [rows, columns] = Patches::new(&x.shape()[first..], options);
    let y = rows.read(columns.read(x, first + 1), first).move_dim(first + 2, first + 1);
    let matrix = [x.size(first - 1) * y.size(first) * y.size(first + 1), y.size(first + 2) * y.size(first + 3)];
    y.reshape(&[&x.shape()[..first - 1], &matrix].concat())
}

fn col2im(x: Value, sizes: &[i64], options: [Vec<i64>; 4]) -> Value {
    let first = first_spatial(x, 1);
    let [rows, columns] = Patches::new(sizes, options);
    let [kernel, counts] = [0, 1].map(|at| [rows.runs[at].count, columns.runs[at].count]);
    hlo::check_sizes(&counts).or_reject();
    let (area, blocks, height) = (kernel[0] * kernel[1], counts[0] * counts[1], x.size(first - 1));
    require!(
        height > 0 && height % area == 0,
        "expected a height divisible by the product of kernel_size, got {height}"
    );
    require!(x.size(first) == blocks, "expected as many columns as sliding blocks, {blocks}, got shape {}", x.show());
    let mut shape = resized(x, &[height / area, kernel[0]]);
    shape.extend([kernel[1], counts[0], counts[1]]);
    let y = x.widen().reshape(&shape).move_dim(first + 2, first + 1);
    columns.add(rows.add(y, first), first + 1).to(x.dtype())
}
