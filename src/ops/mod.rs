//! The op table: a file or folder for each family of ATen ops, as pure functions from operands to `hlo` values.
//!
//! An entry is a schema and a lowering. Result types fall out of the builder, and the in-place and `out=` forms derive
//! from the entry. `docs/adding-an-op.md` is the guide. This layer may import `hlo` and `tensor`.

mod attention;
mod collective;
mod convolution;
mod copy;
mod dims;
mod distance;
mod factory;
mod fft;
mod indexing;
mod linalg;
mod loss;
mod matmul;
mod normalization;
mod optimizer;
mod padding;
mod pointwise;
mod pooling;
mod promotion;
mod random;
mod rearrange;
mod recurrent;
mod reduction;
mod resample;
mod scan;
mod serving;
mod softmax;
mod sorting;
mod table;
mod threefry;
mod views;
mod vision;

use std::sync::LazyLock;

pub use table::{Argument, Check, Feed, Kernel, Op, Output, RoomUse, Settings, Signature, Source, Table, register};

/// What every family imports.
mod prelude {
    pub use super::dims::*;
    pub use super::promotion::*;
    pub use super::table::{
        Layout, Mutable, Number, Operand, Padded, RoomUse, Table, Unused, check, default_dtype, precision, read_size,
        read_sizes,
    };
    pub use crate::DType::{self, *};
    pub use crate::dtype::Category;
    pub use crate::hlo::{
        self, OrReject, Shape, Tuple, Value, broadcast_shapes, concat, constant, full, index_dtype, iota, stack,
    };
    pub use crate::{ErrorKind, Scalar, reject, require};
}

pub fn table() -> &'static Table {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let mut table = Table::default();
        attention::register(&mut table);
        collective::register(&mut table);
        convolution::register(&mut table);
        copy::register(&mut table);
        distance::register(&mut table);
        factory::register(&mut table);
        fft::register(&mut table);
        indexing::register(&mut table);
        linalg::register(&mut table);
        loss::register(&mut table);
        matmul::register(&mut table);
        normalization::register(&mut table);
        optimizer::register(&mut table);
        padding::register(&mut table);
        pointwise::register(&mut table);
        pooling::register(&mut table);
        random::register(&mut table);
        rearrange::register(&mut table);
        recurrent::register(&mut table);
        reduction::register(&mut table);
        resample::register(&mut table);
        scan::register(&mut table);
        serving::register(&mut table);
        softmax::register(&mut table);
        sorting::register(&mut table);
        views::register(&mut table);
        vision::register(&mut table);
        table
    });
    &TABLE
}
