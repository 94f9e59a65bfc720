//! Where a value's own elements lie once some of its sizes are rounded up.

use std::ops::Range;

use smallvec::SmallVec;

use crate::DType;
use crate::hlo::Type;

/// A run of elements, and with a capacity, of padding after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Factor {
    pub size: i64,
    pub capacity: Option<i64>,
}

impl Factor {
    pub fn fixed(size: i64) -> Self {
        Self { size, capacity: None }
    }

    pub fn room(self) -> i64 {
        self.capacity.unwrap_or(self.size)
    }
}

/// A dimension, by its factors from the outermost on. A reshape that merges dimensions moves nothing, so it leaves their
/// padding strewn along the merged one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extent(pub(super) SmallVec<[Factor; 2]>);

impl Extent {
    pub fn fixed(size: i64) -> Self {
        Self::of([Factor::fixed(size)])
    }

    pub fn padded(size: i64, capacity: i64) -> Self {
        assert!(1 < size && size <= capacity, "a size of 0 or 1 broadcasts and lowers in its own way");
        Self::of([Factor { size, capacity: Some(capacity) }])
    }

    pub(super) fn of(factors: impl IntoIterator<Item = Factor>) -> Self {
        let mut merged = SmallVec::<[Factor; 2]>::new();
        for factor in factors.into_iter().filter(|factor| factor.size != 1) {
            match merged.last_mut() {
                Some(last) if last.capacity.is_none() && factor.capacity.is_none() => last.size *= factor.size,
                _ => merged.push(factor),
            }
        }
        Self(merged)
    }

    pub(super) fn joined<'a>(extents: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::of(extents.into_iter().flat_map(|extent| extent.0.iter().copied()))
    }

    pub fn size(&self) -> i64 {
        self.0.iter().map(|factor| factor.size).product()
    }

    pub fn capacity(&self) -> i64 {
        self.0.iter().map(|factor| factor.room()).product()
    }

    /// It may have nothing to spare at this size.
    pub fn is_padded(&self) -> bool {
        self.0.iter().any(|factor| factor.capacity.is_some())
    }

    /// Whether all its padding comes last.
    pub(super) fn is_packed(&self) -> bool {
        self.0.iter().skip(1).all(|factor| factor.capacity.is_none())
    }

    /// The factors, with each fixed one taken into the one before it.
    fn runs(&self) -> SmallVec<[Factor; 4]> {
        let mut runs = SmallVec::<[Factor; 4]>::new();
        for &factor in &self.0 {
            match runs.last_mut().filter(|_| factor.capacity.is_none()) {
                Some(last) => {
                    *last = Factor { size: last.size * factor.size, capacity: Some(last.room() * factor.size) };
                }
                None => runs.push(factor),
            }
        }
        runs
    }

    /// Whether both put every element in the same place.
    pub(super) fn coincides(&self, other: &Self) -> bool {
        self.runs() == other.runs()
    }

    /// Its elements as dimensions of these sizes, for as many of them as can be had without moving any.
    pub(super) fn cut(&self, sizes: &[i64]) -> Vec<Self> {
        let mut rest: Vec<Factor> = self.0.iter().rev().copied().collect();
        let take = |&size: &i64| {
            let (mut taken, mut wanted) = (Vec::new(), size);
            while wanted > 1 {
                let mut factor = rest.pop()?;
                if wanted % factor.size != 0 {
                    let inner = factor.size / wanted;
                    if factor.size % wanted != 0 || factor.room() % inner != 0 {
                        return None;
                    }
                    rest.push(Factor::fixed(inner));
                    factor = Factor { size: wanted, capacity: factor.capacity.map(|capacity| capacity / inner) };
                }
                wanted /= factor.size;
                taken.push(factor);
            }
            Some(Self::of(taken))
        };
        sizes.iter().map_while(take).collect()
    }
}

/// A value's dimensions. Its padding may hold anything, NaN included.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub dtype: DType,
    pub extents: Vec<Extent>,
}

impl Layout {
    pub fn exact(ty: &Type) -> Self {
        Self { dtype: ty.dtype, extents: ty.shape.iter().map(|&size| Extent::fixed(size)).collect() }
    }

    pub fn is_padded(&self) -> bool {
        self.extents.iter().any(Extent::is_padded)
    }

    /// The type of its own elements.
    pub fn ty(&self) -> Type {
        Type { dtype: self.dtype, shape: self.extents.iter().map(Extent::size).collect() }
    }

    pub fn padded_ty(&self) -> Type {
        Type { dtype: self.dtype, shape: self.extents.iter().map(Extent::capacity).collect() }
    }

    /// Copies row-major elements to their places in a padded value.
    pub fn spread(&self, exact: &[u8], padded: &mut [u8]) {
        self.byte_runs().for_each(|(from, to)| padded[to].copy_from_slice(&exact[from]));
    }

    /// The inverse of [`Layout::spread`].
    pub fn collect(&self, padded: &[u8], exact: &mut [u8]) {
        self.byte_runs().for_each(|(to, from)| exact[to].copy_from_slice(&padded[from]));
    }

    /// Each run of adjacent elements, as bytes of the exact value and of the padded one.
    fn byte_runs(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let bytes = Extent::fixed(self.dtype.size() as i64);
        let mut outer = Extent::joined(self.extents.iter().chain([&bytes])).runs();
        let run = outer.pop().unwrap_or(Factor::fixed(1));
        (0..outer.iter().map(|factor| factor.size).product()).map(move |index: i64| {
            let (mut rest, mut place, mut stride) = (index, 0, run.room());
            for factor in outer.iter().rev() {
                (rest, place, stride) =
                    (rest / factor.size, place + rest % factor.size * stride, stride * factor.room());
            }
            let from = |start: i64| start as usize..(start + run.size) as usize;
            (from(index * run.size), from(place))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merged_dimension_is_cut_along_its_factors() {
        let (batch, length) = (Extent::fixed(4), Extent::padded(5, 8));
        let merged = Extent::joined([&batch, &length, &Extent::fixed(6)]);
        assert_eq!(merged.cut(&[4, 1, 5, 6]), [batch.clone(), Extent::fixed(1), length.clone(), Extent::fixed(6)]);
        assert_eq!(merged.cut(&[2, 20, 3])[1], Extent::joined([&Extent::fixed(2), &length, &Extent::fixed(2)]));
        assert_eq!(merged.cut(&[5, 24]), []);
        assert_eq!(Extent::padded(6, 8).cut(&[3, 2]), [Extent::padded(3, 4), Extent::fixed(2)]);
    }

    #[test]
    fn elements_are_spread_and_collected() {
        let rows = Extent::joined([&Extent::fixed(2), &Extent::padded(2, 3)]);
        let layout = Layout { dtype: DType::U8, extents: vec![rows, Extent::padded(2, 3)] };
        let (exact, mut padded, mut back) = ([1, 2, 3, 4, 5, 6, 7, 8], [0; 18], [0; 8]);
        layout.spread(&exact, &mut padded);
        assert_eq!(padded, [1, 2, 0, 3, 4, 0, 0, 0, 0, 5, 6, 0, 7, 8, 0, 0, 0, 0]);
        layout.collect(&padded, &mut back);
        assert_eq!(back, exact);
    }
}
