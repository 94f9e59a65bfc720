//! What a server of language models needs and ATen has no op for: a paged KV cache, attention over it, and sampling.

mod attention;
mod cache;
mod sampling;

use super::prelude::*;

pub fn register(t: &mut Table) {
    attention::register(t);
    cache::register(t);
    sampling::register(t);
}

fn require_ints(name: &str, x: Value, length: i64) {
    require!(
        x.dtype() == I32 && x.shape()[..] == [length],
        "{name} must be int32 of shape ({length},), got {}",
        x.ty()
    );
}
