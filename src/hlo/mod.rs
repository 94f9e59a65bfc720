//! A typed StableHLO builder and its one printer. It knows nothing of PyTorch or of devices.
//!
//! [`build`] runs a closure and returns the [`Function`] that it traced. Inside the closure a [`Value`] is a `Copy`
//! handle with a known type, and arithmetic on values appends ops, with NumPy's broadcasting and no type promotion.
//! An ill-typed op ends the trace: see [`reject`].

mod builder;
mod collective;
mod contract;
mod control;
pub mod cost;
mod elementwise;
mod float64;
mod function;
mod import;
mod index;
mod linalg;
mod listing;
pub mod padding;
mod print;
mod reduce;
pub mod rules;
mod shape;
pub mod target;
mod tokens;
mod traits;
mod transcendental;
mod types;
mod window;

pub use builder::{OrReject, Value, build, constant, constants, emit, parameter, reject};
pub use collective::{Collective, Group, Peers};
pub use contract::{Convolution, Precision};
pub use control::{barrier, branch, repeat, repeat_until, while_loop};
pub use elementwise::{IntoValue, broadcast_shapes};
pub use function::Function;
pub use import::{Imported, import};
pub use index::Combine;
pub use reduce::{reduce, sort};
pub use shape::{concat, full, iota, stack};
pub use traits::{LONGEST_CHAIN, Traits};
pub use types::{Shape, Shown, Tuple, Type, check_sizes, index_dtype};
pub use window::{Window, scan};
