//! The arrays in a program's text. PJRT does not tell the shapes of an executable's arguments.

use torchtpu_core::hlo::Type;

use super::chips::Chip;
use super::layout::Layout;

/// The bytes that a program's arguments and results take on a chip.
pub struct Signature {
    pub arguments: usize,
    pub outputs: usize,
    pub aliased: usize,
}

impl Signature {
    /// `None` unless the main function is written as `@main(...) -> ... {`.
    pub fn of(text: &str, chip: &Chip) -> Option<Self> {
        let (parameters, rest) = enclosed(text.split_once("@main(")?.1)?;
        let results = match rest.trim_start().strip_prefix("->").map(str::trim_start) {
            Some(rest) if rest.starts_with('(') => enclosed(&rest[1..])?.0,
            Some(rest) => rest.split_once('{')?.0,
            None => "",
        };
        let bytes = |text: &str| {
            let layout =
                |ty: Type| Layout::new(chip, ty.shape.iter().map(|&size| size as usize).collect(), ty.dtype.size());
            arrays(text).map(|ty| layout(ty).bytes).fold(0, usize::saturating_add)
        };
        let aliased = parameters.split('%').filter(|parameter| parameter.contains("tf.aliasing_output"));
        let aliased = aliased.map(bytes).fold(0, usize::saturating_add);
        Some(Self { arguments: bytes(parameters), outputs: bytes(results), aliased })
    }
}

/// The elements of the largest array anywhere in a program.
pub fn largest_array(text: &str) -> usize {
    arrays(text).map(|ty| ty.numel() as usize).max().unwrap_or(0)
}

/// What comes before the parenthesis that closes an open one, and what comes after.
fn enclosed(text: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    let end = text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

/// The tensor types of the core's dtypes. No buffer has another.
fn arrays(text: &str) -> impl Iterator<Item = Type> {
    text.match_indices("tensor<").filter_map(|(start, _)| {
        let rest = &text[start..];
        let inner_end = rest.find('>')?;
        Type::parse(rest.get(..=inner_end + usize::from(rest[..inner_end].contains("complex")))?).ok()
    })
}
