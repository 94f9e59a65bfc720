//! Random bits: Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011).
//!
//! It is spelled out, and not left to `rng_bit_generator`, so that a seed gives the same bits on every plugin. Stored
//! generator states rely on these bits.

use super::prelude::*;
use super::table::random_key;
use crate::hlo::IntoValue;

/// Two independent uint32 values of `shape`. Each call is a new draw.
pub fn random_bits(shape: &[i64]) -> [Value; 2] {
    Draw::new().bits(shape)
}

/// [`Draw::unit`] of a new draw.
pub fn random_unit(dtype: DType, shape: &[i64]) -> Value {
    Draw::new().unit(dtype, shape)
}

/// One stream of random bits. Reading it twice gives the same bits.
#[derive(Clone, Copy)]
pub struct Draw {
    key: [Value; 2],
    counter: Value,
}

impl Draw {
    /// The generator's next stream. A loop's body would get the same one at each turn: use [`Draw::branch`] there.
    pub fn new() -> Self {
        let [low, high, counter] = random_key();
        Self { key: [low, high], counter }
    }

    /// The stream of two 0-dim uint32 words, which an op can hand to its gradient.
    pub fn from_key(key: [Value; 2]) -> Self {
        Self { key, counter: constant(U32, 0) }
    }

    /// An independent stream for each `index`, a 0-dim int32. A stream is either read or branched, never both.
    pub fn branch(self, index: impl IntoValue) -> Self {
        Self { key: threefry(self.key, [index.into_value(I32).bitcast(U32), self.counter]), ..self }
    }

    pub fn bits(self, shape: &[i64]) -> [Value; 2] {
        let numel = full(U32, shape, 0).numel();
        require!(numel <= 1 << 32, "one draw has at most 2^32 elements, got shape {}", Tuple(shape));
        let positions = iota(U32, &[numel], 0).reshape(shape);
        threefry(self.key, [positions, self.counter.broadcast(shape)])
    }

    /// Uniform in [0, 1), on the grid that `dtype` can hold, in the dtype that `dtype` computes in.
    pub fn unit(self, dtype: DType, shape: &[i64]) -> Value {
        unit(dtype, self.bits(shape))
    }

    /// [`Draw::unit`] in float32 for elements that two uint32 words name, in a stream that is read in no other way.
    pub fn unit_at(self, places: [Value; 2]) -> Value {
        unit(F32, threefry(self.key, [places[0], places[1] + self.counter]))
    }
}

fn unit(dtype: DType, [low, high]: [Value; 2]) -> Value {
    let fraction = |bits: Value, digits: i32| (bits >> (32 - digits)).to(I32).to(dtype.widened()) * 0.5f64.powi(digits);
    match dtype {
        F64 => fraction(low, 27) + fraction(high, 26) * 0.5f64.powi(27),
        _ => fraction(low, digits(dtype)),
    }
}

/// The binary digits of a float's significand.
pub fn digits(dtype: DType) -> i32 {
    match dtype {
        F64 => 53,
        F32 => 24,
        F16 => 11,
        BF16 => 8,
        other => reject!(InvalidArgument, "expected a floating-point dtype of 16 bits or more, got {other}"),
    }
}

/// Two random words for each pair of a key and a counter.
pub fn threefry(key: [Value; 2], counter: [Value; 2]) -> [Value; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key[0], key[1], key[0] ^ key[1] ^ 0x1BD1_1BDA];
    let (mut a, mut b) = (counter[0] + keys[0], counter[1] + keys[1]);
    for group in 1..=5 {
        for rotation in ROTATIONS[(group - 1) % 2] {
            a = a + b;
            b = ((b << rotation) | (b >> (32 - rotation))) ^ a;
        }
        (a, b) = (a + keys[group % 3], b + (keys[(group + 1) % 3] + group as u32));
    }
    [a, b]
}
