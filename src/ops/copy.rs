//! Copies, conversions and fills. A copy that changes nothing costs nothing: values are immutable, so it shares one.

use super::prelude::*;

pub fn register(t: &mut Table) {
    let like_self = Layout::Like("self");
    t.op("clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", |x: Value| x)
        .layout(like_self)
        .room(RoomUse::Elementwise);
    t.op("copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor", |x: Value, source: Operand| {
        match source {
            Operand::Tensor(source) => converted(source, x.dtype()),
            number => number.to(x.dtype()),
        }
        .broadcast(&x.shape())
    })
    .layout(like_self)
    .room(RoomUse::Elementwise);
    t.op(
        "to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, \
         MemoryFormat? memory_format=None) -> Tensor(a)",
        |x: Value, dtype: DType, _copy: Unused| converted(x, dtype),
    )
    .layout(like_self)
    .room(RoomUse::Elementwise);

    t.op("zero(Tensor self) -> Tensor", |x: Value| x.full_like(0)).layout(like_self).uniform();
    t.op("fill.Scalar(Tensor self, Scalar value) -> Tensor", fill).layout(like_self).uniform();
    t.op("fill.Tensor(Tensor self, Tensor value) -> Tensor", fill).layout(like_self).uniform();
}

fn fill(x: Value, value: Operand) -> Value {
    require!(value.shape().is_empty(), "expected a 0-dim value, got shape {}", Tuple(&value.shape()));
    value.number().map_or_else(|| value.to(x.dtype()), |number| number.checked(x.dtype())).broadcast(&x.shape())
}
