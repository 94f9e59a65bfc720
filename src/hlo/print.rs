//! The printer. MLIR's generic syntax serves every op alike.

use std::fmt::{self, Display, Write};

use super::builder::Block;
use super::{Type, Value};
use crate::dtype::Category;
use crate::{DType, Scalar};

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// An attribute that is a list of integers.
pub(super) fn array(items: impl IntoIterator<Item = impl Display>) -> String {
    let items = joined(items);
    if items.is_empty() { "array<i64>".into() } else { format!("array<i64: {items}>") }
}

/// An attribute that is a low and a high padding for each dimension.
pub(super) fn paddings(pairs: &[(i64, i64)]) -> String {
    let rows = joined(pairs.iter().map(|(low, high)| format!("[{low}, {high}]")));
    format!("dense<[{rows}]> : tensor<{}x2xi64>", pairs.len())
}

/// One element of a constant. Integers wrap around, as in a C cast.
pub(super) fn literal(value: Scalar, dtype: DType) -> String {
    match dtype.category() {
        Category::Bool => (!value.is_zero()).to_string(),
        Category::Int => {
            let (least, greatest) = dtype.int_range();
            (value.int().wrapping_sub(least).rem_euclid(greatest - least + 1) + least).to_string()
        }
        Category::Float => float(value.real(), dtype),
        Category::Complex => format!("({}, {})", float(value.real(), dtype.real()), float(value.imag(), dtype.real())),
    }
}

fn float(value: f64, dtype: DType) -> String {
    let text = match dtype {
        DType::F64 if !value.is_finite() => return format!("0x{:016X}", value.to_bits()),
        DType::F64 => format!("{value:e}"),
        _ if !(value as f32).is_finite() => return format!("0x{:08X}", (value as f32).to_bits()),
        _ => format!("{:e}", f64::from(value as f32)),
    };
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use DType::*;
        f.write_str("tensor<")?;
        self.shape.iter().try_for_each(|size| write!(f, "{size}x"))?;
        let bits = 8 * self.dtype.size();
        match self.dtype {
            Bool => f.write_str("i1>"),
            U8 | U16 | U32 | U64 => write!(f, "ui{bits}>"),
            I8 | I16 | I32 | I64 => write!(f, "i{bits}>"),
            F16 | F32 | F64 => write!(f, "f{bits}>"),
            C64 | C128 => write!(f, "complex<f{}>>", bits / 2),
            BF16 => f.write_str("bf16>"),
            F8E4M3FN | F8E5M2 | F8E4M3FNUZ | F8E5M2FNUZ => write!(f, "f{}>", &format!("{:?}", self.dtype)[1..]),
        }
    }
}

/// A function's instructions. Values are numbered in order, parameters first, so equal functions print the same.
pub(super) fn body(block: &Block, types: &[Type]) -> String {
    let mut printer = Printer { types, numbers: vec![usize::MAX; types.len()], count: 0, text: String::new() };
    printer.define(&block.parameters);
    printer.block(block, "func.return", 1).expect("writing to a string cannot fail");
    printer.text
}

struct Printer<'a> {
    types: &'a [Type],
    numbers: Vec<usize>,
    count: usize,
    text: String,
}

impl Printer<'_> {
    fn define(&mut self, values: &[Value]) {
        for value in values {
            self.numbers[value.id] = self.count;
            self.count += 1;
        }
    }

    fn names(&self, values: &[Value]) -> String {
        joined(values.iter().map(|value| format!("%{}", self.numbers[value.id])))
    }

    fn types(&self, values: &[Value]) -> String {
        joined(values.iter().map(|value| &self.types[value.id]))
    }

    fn block(&mut self, block: &Block, terminator: &str, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for op in &block.instructions {
            self.define(&op.results);
            let (results, operands) = (self.names(&op.results), self.names(&op.operands));
            write!(self.text, "{indent}{results} = \"{}\"({operands})", op.name)?;
            for (at, region) in op.regions.iter().enumerate() {
                self.define(&region.parameters);
                let parameters =
                    region.parameters.iter().map(|&p| format!("{}: {}", self.names(&[p]), self.types(&[p])));
                let parameters = joined(parameters);
                writeln!(self.text, "{}{{ ^bb0({parameters}):", if at == 0 { " (" } else { ", " })?;
                self.block(region, "stablehlo.return", depth + 1)?;
                write!(self.text, "{indent}}}{}", if at + 1 == op.regions.len() { ")" } else { "" })?;
            }
            if !op.attributes.is_empty() {
                write!(self.text, " {{{}}}", op.attributes)?;
            }
            let (operands, results) = (self.types(&op.operands), self.types(&op.results));
            writeln!(self.text, " : ({operands}) -> ({results})")?;
        }
        let (names, types) = (self.names(&block.results), self.types(&block.results));
        writeln!(self.text, "{indent}\"{terminator}\"({names}) : ({types}) -> ()")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_are_exact() {
        assert_eq!(literal(2.0.into(), DType::F32), "2.0e0");
        assert_eq!(literal(1e39.into(), DType::F32), "0x7F800000");
        assert_eq!(literal(f64::NEG_INFINITY.into(), DType::F64), "0xFFF0000000000000");
        assert_eq!(literal((-1).into(), DType::U8), "255");
        assert_eq!(literal(128.into(), DType::I8), "-128");
        assert_eq!(literal(f64::INFINITY.into(), DType::I64), "-1");
    }
}
