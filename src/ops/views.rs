//! Views: other geometries over an operand's storage. They record nothing. PyTorch has its own, so the adapter skips
//! these entries.

use super::prelude::*;
use super::table::{Returned, Strided};
use crate::tensor::{Geometry, strides};

pub fn register(t: &mut Table) {
    let schema = |name: &str, parameters: &str| format!("{name}(Tensor(a) self{parameters}) -> Tensor(a)");
    t.op(schema("alias", ""), |x: Strided| x);
    t.op(schema("view", ", SymInt[] size"), |x: Strided, sizes: Vec<i64>| view(&x, &inferred(&sizes, x.numel())));
    t.op(schema("reshape", ", SymInt[] shape"), |x: Strided, sizes: Vec<i64>| {
        reshape(&x, &inferred(&sizes, x.numel()))
    });
    t.op(schema("flatten.using_ints", ", int start_dim=0, int end_dim=-1"), flatten);
    t.op(schema("unflatten.int", ", int dim, SymInt[] sizes"), unflatten);
    t.op(schema("expand", ", SymInt[] size, *, bool implicit=False"), expand);

    t.op(schema("permute", ", int[] dims"), permute);
    t.op(schema("transpose.int", ", int dim0, int dim1"), transpose);
    t.op(schema("t", ""), |x: Strided| {
        require!(rank(&x) <= 2, "expects a tensor with <= 2 dimensions, but self is {}D", rank(&x));
        transpose(x, 0, -1)
    });
    t.op(schema("movedim.int", ", int source, int destination"), movedim);
    t.op(schema("squeeze", ""), |x: Strided| squeeze(&x, |_| true));
    t.op(schema("squeeze.dim", ", int dim"), |x: Strided, dim: i64| squeeze_dims(x, vec![dim]));
    t.op(schema("squeeze.dims", ", int[] dim"), squeeze_dims);
    t.op(schema("unsqueeze", ", int dim"), unsqueeze);

    t.op(schema("slice.Tensor", ", int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1"), slice);
    t.op(schema("narrow", ", int dim, SymInt start, SymInt length"), narrow);
    t.op(schema("select.int", ", int dim, SymInt index"), |x: Strided, dim: i64, index: i64| select(&x, dim, index));
    t.op(schema("diagonal", ", int offset=0, int dim1=0, int dim2=1"), diagonal);
    t.op(schema("unfold", ", int dimension, int size, int step"), unfold);

    t.op(schema("view.dtype", ", ScalarType dtype"), view_as_dtype);
    t.op(schema("view_as_real", ""), view_as_real);
    t.op(schema("view_as_complex", ""), view_as_complex);
    t.op(schema("real", ""), |x: Strided| if x.dtype.is_complex() { select(&view_as_real(x), -1, 0) } else { x });
    t.op(schema("imag", ""), |x: Strided| select(&view_as_real(x), -1, 1));

    let schema =
        |name: &str, parameters: &str| format!("{name}(Tensor(a -> *) self{parameters}, int dim=0) -> Tensor(a)[]");
    t.op(schema("split_with_sizes", ", SymInt[] split_sizes"), split_with_sizes);
    t.op(schema("split.Tensor", ", SymInt split_size"), split);
    t.op(schema("chunk", ", int chunks"), chunk);
    t.op(schema("unbind.int", ""), |x: Strided, dim: i64| {
        (0..piece_count(axis(&x, dim).1)).map(|index| select(&x, dim, index)).collect::<Vec<_>>()
    });
}

/// A tensor takes no memory until it is written, so its size alone does not bound a list of its pieces.
const MOST_PIECES: i64 = 1 << 20;

fn rank(x: &Geometry) -> usize {
    x.sizes.len()
}

/// A dimension and its size.
fn axis(x: &Geometry, dim: i64) -> (usize, i64) {
    if rank(x) == 0 {
        reject!(OutOfRange, "Dimension specified as {dim} but tensor has no dimensions")
    }
    let dim = wrap_dim(dim, rank(x));
    (dim, x.sizes[dim])
}

/// The view that has these of `x`'s dimensions, in this order.
fn pick(x: &Strided, dims: impl IntoIterator<Item = usize>) -> Strided {
    let mut picked = x.clone();
    (picked.geometry.sizes, picked.geometry.strides) =
        dims.into_iter().map(|dim| (x.sizes[dim], x.strides[dim])).unzip();
    picked
}

fn insert(mut x: Strided, dim: usize, size: i64, stride: i64) -> Strided {
    x.sizes.insert(dim, size);
    x.strides.insert(dim, stride);
    x
}

/// `length` elements along `dim`, `step` apart from `start`. What saturates here is refused when the view is made.
fn cut(x: &Strided, dim: usize, start: i64, length: i64, step: i64) -> Strided {
    let mut part = x.clone();
    part.offset = x.offset.saturating_add(start.saturating_mul(x.strides[dim]));
    part.sizes[dim] = length;
    part.strides[dim] = x.strides[dim].saturating_mul(step);
    part
}

/// Sizes that hold `numel` elements, with any -1 among them worked out.
fn inferred(sizes: &[i64], numel: i64) -> Shape {
    let mut shape = Shape::from_slice(sizes);
    let open = sizes.iter().position(|&size| size == -1);
    require!(sizes.iter().filter(|&&size| size == -1).count() <= 1, "only one dimension can be inferred");
    if let Some(open) = open {
        shape[open] = 1;
    }
    let known = Geometry::new(U8, &shape, None, 0).or_reject().numel();
    let fits = if open.is_some() { known > 0 && numel % known == 0 } else { known == numel };
    require!(fits, "shape {} is invalid for input of size {numel}", Tuple(sizes));
    if let Some(open) = open {
        shape[open] = numel / known;
    }
    shape
}

/// The same elements in the same order under other sizes, if strides can say that.
fn try_view(x: &Strided, sizes: &[i64]) -> Option<Strided> {
    let mut viewed = x.clone();
    if x.sizes[..] == *sizes {
        return Some(viewed);
    }
    (viewed.geometry.sizes, viewed.geometry.strides) = (sizes.into(), strides::contiguous(sizes));
    if x.numel() == 0 {
        return Some(viewed);
    }
    // From the inside out, old dimensions join a run of `left` evenly spaced elements, and new ones divide it.
    let mut old = x.sizes.iter().zip(&x.strides).rev().filter(|(size, _)| **size != 1);
    let (mut left, mut step) = (1, 1);
    for (dim, size) in sizes.iter().enumerate().rev() {
        while left % size != 0 {
            let (more, &stride) = old.next()?;
            match left {
                1 => step = stride,
                _ if stride != step * left => return None,
                _ => {}
            }
            left *= more;
        }
        viewed.strides[dim] = step;
        (left, step) = (left / size, step * size);
    }
    Some(viewed)
}

fn view(x: &Strided, sizes: &[i64]) -> Strided {
    try_view(x, sizes).unwrap_or_else(|| {
        let (sizes, old, strides) = (Tuple(sizes), Tuple(&x.sizes), Tuple(&x.strides));
        reject!(
            InvalidArgument,
            "view size {sizes} is not compatible with shape {old} and strides {strides}: use reshape"
        )
    })
}

fn reshape(x: &Strided, sizes: &[i64]) -> Returned {
    try_view(x, sizes).map_or_else(|| Returned::New(x.elements.reshape(sizes)), Returned::from)
}

fn flatten(x: Strided, start: i64, end: i64) -> Returned {
    let (start, end) = (wrap_dim(start, rank(&x)), wrap_dim(end, rank(&x)));
    require!(start <= end, "start_dim cannot come after end_dim");
    let sizes = if rank(&x) == 0 { &[1] } else { &x.sizes[..] };
    reshape(&x, &[&sizes[..start], &[sizes[start..=end].iter().product()], &sizes[end + 1..]].concat())
}

fn unflatten(x: Strided, dim: i64, sizes: Vec<i64>) -> Strided {
    require!(!sizes.is_empty(), "sizes must be non-empty");
    let (dim, size) = axis(&x, dim);
    let sizes = [&x.sizes[..dim], &inferred(&sizes, size), &x.sizes[dim + 1..]].concat();
    view(&x, &inferred(&sizes, x.numel()))
}

fn expand(x: Strided, sizes: Vec<i64>, _implicit: Unused) -> Strided {
    let refuse = || reject!(InvalidArgument, "shape {} cannot be expanded to {}", Tuple(&x.sizes), Tuple(&sizes));
    let added = sizes.len().checked_sub(rank(&x)).unwrap_or_else(refuse);
    let mut expanded = (0..added).fold(x.clone(), |x, _| insert(x, 0, 1, 0));
    for (dim, &size) in sizes.iter().enumerate() {
        match expanded.sizes[dim] {
            own if own == size || (size == -1 && dim >= added) => {}
            1 if size >= 0 => (expanded.geometry.sizes[dim], expanded.geometry.strides[dim]) = (size, 0),
            _ => _ = refuse(),
        }
    }
    expanded
}

fn permute(x: Strided, dims: Vec<i64>) -> Strided {
    let is_order = dims.len() == rank(&x) && wrap_dims(&dims, rank(&x)).len() == dims.len();
    require!(is_order, "dims {} do not order the dimensions of shape {}", Tuple(&dims), Tuple(&x.sizes));
    pick(&x, dims.iter().map(|&dim| wrap_dim(dim, rank(&x))))
}

fn transpose(x: Strided, a: i64, b: i64) -> Strided {
    let (a, b) = (wrap_dim(a, rank(&x)), wrap_dim(b, rank(&x)));
    pick(&x, (0..rank(&x)).map(|dim| if dim == a || dim == b { a + b - dim } else { dim }))
}

fn movedim(x: Strided, from: i64, to: i64) -> Strided {
    let (from, to) = (wrap_dim(from, rank(&x)), wrap_dim(to, rank(&x)));
    let mut order: Vec<usize> = (0..rank(&x)).filter(|&dim| dim != from).collect();
    order.insert(to, from);
    pick(&x, order.into_iter().take(rank(&x)))
}

fn squeeze(x: &Strided, is_named: impl Fn(usize) -> bool) -> Strided {
    pick(x, (0..rank(x)).filter(|&dim| x.sizes[dim] != 1 || !is_named(dim)))
}

fn squeeze_dims(x: Strided, dims: Vec<i64>) -> Strided {
    let dims = wrap_dims(&dims, rank(&x));
    squeeze(&x, |dim| dims.contains(&dim))
}

fn unsqueeze(x: Strided, dim: i64) -> Strided {
    let dim = wrap_dim(dim, rank(&x) + 1);
    let stride = x.sizes.get(dim).map_or(1, |size| size.saturating_mul(x.strides[dim]));
    insert(x, dim, 1, stride)
}

fn slice(x: Strided, dim: i64, start: Option<i64>, end: Option<i64>, step: i64) -> Strided {
    let (dim, size) = axis(&x, dim);
    require!(step > 0, "slice step must be positive, got {step}");
    let bound = |at: i64| (if at < 0 { at + size } else { at }).clamp(0, size);
    let (start, end) = (start.map_or(0, bound), end.map_or(size, bound));
    cut(&x, dim, start, if end > start { (end - start - 1) / step + 1 } else { 0 }, step)
}

fn narrow(x: Strided, dim: i64, start: i64, length: i64) -> Strided {
    let (dim, size) = axis(&x, dim);
    if !(-size..=size).contains(&start) {
        reject!(OutOfRange, "start out of range (expected to be in range of [{}, {size}], but got {start})", -size)
    }
    let start = if start < 0 { start + size } else { start };
    require!((0..=size - start).contains(&length), "start ({start}) and length ({length}) do not fit in size {size}");
    cut(&x, dim, start, length, 1)
}

fn select(x: &Strided, dim: i64, index: i64) -> Strided {
    let (dim, size) = axis(x, dim);
    if !(-size..size).contains(&index) {
        reject!(OutOfRange, "index {index} is out of bounds for dimension {dim} with size {size}")
    }
    squeeze(&cut(x, dim, index.rem_euclid(size), 1, 1), |other| other == dim)
}

fn diagonal(x: Strided, offset: i64, first: i64, second: i64) -> Strided {
    let ((first, rows), (second, columns)) = (axis(&x, first), axis(&x, second));
    require!(first != second, "diagonal dimensions cannot be identical, got {first} twice");
    let (row, column) = (offset.saturating_neg().max(0), offset.max(0));
    let length = (rows - row).min(columns - column).max(0);
    let corner = if length > 0 { cut(&cut(&x, first, row, 1, 1), second, column, 1, 1) } else { x.clone() };
    let others = pick(&corner, (0..rank(&x)).filter(|&dim| dim != first && dim != second));
    insert(others, rank(&x) - 2, length, x.strides[first].saturating_add(x.strides[second]))
}

fn unfold(x: Strided, dim: i64, window: i64, step: i64) -> Strided {
    let (dim, last) = (wrap_dim(dim, rank(&x)), rank(&x));
    let (size, stride) = if last == 0 { (1, 1) } else { (x.sizes[dim], x.strides[dim]) };
    require!(step > 0 && (0..=size).contains(&window), "windows of {window}, {step} apart, do not fit in size {size}");
    let starts = if last == 0 { x } else { cut(&x, dim, 0, ((size - window) / step).saturating_add(1), step) };
    insert(starts, last, window, stride)
}

fn view_as_dtype(mut x: Strided, dtype: DType) -> Strided {
    let (from, old, new) = (x.dtype, x.dtype.size() as i64, dtype.size() as i64);
    if old != new {
        let (sizes, strides) = (Tuple(&x.sizes).to_string(), Tuple(&x.strides).to_string());
        let refusal = format!("a {from} tensor of shape {sizes} and strides {strides} cannot be viewed as {dtype}");
        let Geometry { sizes, strides, .. } = &mut x.geometry;
        require!(strides.last() == Some(&1), "{refusal}: it needs a last dimension of stride 1");
        let last = sizes.len() - 1;
        for count in strides[..last].iter_mut().chain(&mut sizes[last..]) {
            let bytes = count.saturating_mul(old);
            require!(bytes % new == 0, "{refusal}: {bytes} bytes are not a whole number of elements");
            *count = bytes / new;
        }
    }
    x.dtype = dtype;
    x
}

fn view_as_real(x: Strided) -> Strided {
    require!(x.dtype.is_complex(), "expected a complex tensor, got {}", x.dtype);
    let (last, real) = (rank(&x), x.dtype.real());
    view_as_dtype(insert(x, last, 1, 1), real)
}

fn view_as_complex(x: Strided) -> Strided {
    require!(matches!(x.dtype, F32 | F64), "expected dtype float32 or float64, got {}", x.dtype);
    require!(x.sizes.last() == Some(&2), "expected a last dimension of size 2, got shape {}", Tuple(&x.sizes));
    let complex = x.dtype.complex();
    select(&view_as_dtype(x, complex), -1, 0)
}

fn piece_count(count: i64) -> i64 {
    require!(count <= MOST_PIECES, "cannot make {count} pieces: the most is {MOST_PIECES}");
    count
}

fn split_with_sizes(x: Strided, lengths: Vec<i64>, dim: i64) -> Vec<Strided> {
    let (dim, size) = axis(&x, dim);
    let total = lengths.iter().try_fold(0i64, |total, &length| total.checked_add(length).filter(|_| length >= 0));
    require!(total == Some(size), "sizes {} do not split dimension {dim}, of size {size}", Tuple(&lengths));
    let mut end = 0;
    let piece = |length| {
        end += length;
        cut(&x, dim, end - length, length, 1)
    };
    lengths.into_iter().map(piece).collect()
}

fn split(x: Strided, length: i64, dim: i64) -> Vec<Strided> {
    let (dim, size) = axis(&x, dim);
    require!(length > 0 || (length, size) == (0, 0), "cannot split size {size} into pieces of {length}");
    let starts = (0..piece_count((size - 1).max(0) / length.max(1) + 1)).map(|piece| piece * length);
    starts.map(|start| cut(&x, dim, start, length.min(size - start), 1)).collect()
}

fn chunk(x: Strided, chunks: i64, dim: i64) -> Vec<Strided> {
    require!(chunks > 0, "expects `chunks` to be greater than 0, got {chunks}");
    match axis(&x, dim).1 {
        0 => vec![x; piece_count(chunks) as usize],
        size => split(x, (size - 1) / chunks + 1, dim),
    }
}
