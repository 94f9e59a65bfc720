//! The machinery of the op table: what an entry is, and how a call to one becomes a [`Kernel`].

mod argument;
mod entry;
mod kernel;
mod number;
mod padded;
mod registry;
mod schema;
mod signature;
mod trace;

pub use argument::{Mutable, Operand, Returned, Strided, Unused};
pub use entry::{Layout, Op, Table};
pub use kernel::{Feed, Kernel, Output, Source};
pub use number::Number;
pub use padded::{Padded, RoomUse};
pub use registry::{register, replacement};
pub use signature::{Argument, Settings, Signature};
pub use trace::{Check, check, default_dtype, is_contiguous, precision, random_key, read_size, read_sizes};
