//! The KV cache: keys and values of shape (pages, page size, heads, features), in which a token has a slot.
//!
//! It may be int16, and hold the bits of 16-bit floats. XLA's CPU compiler converts the whole of a bfloat16 array to
//! float32 and back in order to write one element, and to bitcast it here would copy it.

use super::require_ints;
use crate::ops::prelude::*;

pub fn register(t: &mut Table) {
    t.own_op(
        "paged_cache_write(Tensor(a!) key_cache, Tensor(b!) value_cache, Tensor key, Tensor value, Tensor slots) -> ()",
        |key_cache: Mutable, value_cache: Mutable, key: Value, value: Value, slots: Value| {
            let Pages { count, size } = Pages::of(*key_cache, *value_cache, key);
            require_same_dtype(&[key, value]);
            let [key, value] = [key, value].map(|x| x.bitcast(key_cache.dtype()));
            require_ints("slots", slots, slots.numel());
            let message = format!("slot {{}} is beyond a cache of {count} pages of {size}");
            check(slots.ge(count * size), slots, ErrorKind::OutOfRange, message);
            // A scatter drops what is out of range.
            let places = [(slots / size).replace(slots.lt(0), count), slots % size];
            key_cache.set(key_cache.scatter(&[0, 1], &places, key, |_, new| new));
            value_cache.set(value_cache.scatter(&[0, 1], &places, value, |_, new| new));
        },
    );
}

#[derive(Clone, Copy)]
pub struct Pages {
    pub count: i64,
    pub size: i64,
}

impl Pages {
    /// `like` has the dtype of what the caches hold.
    pub fn of(keys: Value, values: Value, like: Value) -> Self {
        let is_cache = |x: Value| x.rank() == 4 && x.numel() > 0;
        require!(
            is_cache(keys) && is_cache(values) && keys.shape()[..3] == values.shape()[..3],
            "the caches must have one shape of (pages, page size, heads, features) and not be empty, got {} and {}",
            keys.show(),
            values.show()
        );
        require_float(like);
        require_same_dtype(&[keys, values]);
        let holds_bits = keys.dtype() == I16 && like.dtype().size() == 2;
        require!(
            holds_bits || keys.dtype() == like.dtype(),
            "a cache of {} cannot hold {}",
            keys.dtype(),
            like.dtype()
        );
        let (count, size) = (keys.size(0), keys.size(1));
        require!(count * size <= i32::MAX.into(), "a cache has under 2^31 slots, got {}", keys.show());
        Self { count, size }
    }
}
