//! Structs that have grown since PJRT 0.54, the version that `pjrt-sys` describes.
//!
//! A plugin refuses a struct that is smaller than in its own header, and accepts a larger one. Structs only gain
//! fields at their end, where zero means "not given", and the core uses none of the new ones. So the arguments of
//! each call in `PJRT_Api`, a program and its execute options are passed with a zeroed tail, which also takes the new
//! outputs that a plugin writes.

/// Room for new fields. Of the structs in use, `PJRT_ExecuteOptions` has gained the most: under 100 bytes.
const TAIL_WORDS: usize = 16;

#[repr(C)]
#[derive(Default)]
pub(super) struct Grown<T> {
    pub known: T,
    tail: [u64; TAIL_WORDS],
}

impl<T> Grown<T> {
    /// `make` is given the `struct_size` to declare.
    pub fn new(make: impl FnOnce(usize) -> T) -> Self {
        Self { known: make(size_of::<Self>()), tail: [0; TAIL_WORDS] }
    }

    /// The `struct_size` to declare in `known`.
    pub const fn size(_known: &T) -> usize {
        size_of::<Self>()
    }

    /// A pointer through which the tail may be reached too.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        std::ptr::from_mut(self).cast()
    }
}
