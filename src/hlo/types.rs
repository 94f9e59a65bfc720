//! The types of values.

use std::fmt;

use smallvec::SmallVec;

use crate::limits::MAX_ELEMENTS;
use crate::{DType, Result, ensure, error};

/// With five numbers inline, a tensor is small enough to be moved without a call of `memcpy`.
pub type Shape = SmallVec<[i64; 5]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub dtype: DType,
    pub shape: Shape,
}

impl Type {
    pub fn new(dtype: DType, shape: &[i64]) -> Self {
        Self { dtype, shape: shape.into() }
    }

    /// The inverse of its printing.
    pub fn parse(text: &str) -> Result<Self> {
        let sizes = text.strip_prefix("tensor<").unwrap_or_default().split('x');
        let shape: Shape = sizes.map_while(|size| size.parse::<u64>().ok()?.try_into().ok()).collect();
        check_sizes(&shape)?;
        let found = DType::ALL.into_iter().map(|dtype| Self::new(dtype, &shape)).find(|ty| ty.to_string() == text);
        found.ok_or_else(|| error!(Unsupported, "the type `{text}` is not a tensor of a fixed shape and a known dtype"))
    }

    pub fn numel(&self) -> i64 {
        self.shape.iter().product()
    }

    pub fn nbytes(&self) -> usize {
        self.numel() as usize * self.dtype.size()
    }
}

/// Checks the sizes of a tensor or a value. A zero counts as 1, so that no product of some of them can overflow.
#[inline]
pub fn check_sizes(sizes: &[i64]) -> Result<()> {
    ensure!(sizes.iter().all(|&size| size >= 0), "shape {} has a negative dimension", Tuple(sizes));
    let count = sizes.iter().try_fold(1i64, |count, &size| count.checked_mul(size.max(1)));
    let fits = count.is_some_and(|count| count <= MAX_ELEMENTS);
    ensure!(fits, "the size of shape {} overflows: a tensor has at most 2^48 elements", Tuple(sizes));
    Ok(())
}

/// The narrowest dtype that indexes `size` elements. A TPU emulates int64.
pub fn index_dtype(size: i64) -> DType {
    if size <= i32::MAX.into() { DType::I32 } else { DType::I64 }
}

/// Shows a type in messages: `float32[3, 4]`.
pub struct Shown<'a>(pub &'a Type);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.0.dtype, super::print::joined(&self.0.shape))
    }
}

/// Shows a list in messages as Python shows a tuple: `(3, 4)`.
pub struct Tuple<'a, T>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for Tuple<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}{})", super::print::joined(self.0), if self.0.len() == 1 { "," } else { "" })
    }
}
