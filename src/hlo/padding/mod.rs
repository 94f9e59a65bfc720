//! Rewrites a function to work on padded values and to take their true sizes as arguments.
//!
//! The rewriting is done anew for each exact function, instruction by instruction, and extrapolates nothing. Sizes share
//! a program only because their rewritten functions turn out to be the same. So no lowering has to know of it, and one
//! that branches on a size is as right as any other.

mod axis;
mod extent;
mod inference;
mod rewrite;

use std::collections::HashMap;
use std::sync::Arc;

use axis::{Along, Axis};
pub use extent::{Extent, Layout};
use inference::Inference;
use rewrite::Rewriter;

use super::builder::{Block, Instruction};
use super::{Function, Type, Value, build, constant, parameter};
use crate::{DType, Result, Scalar, reject};

/// What a function is to be rewritten for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    /// For its leading parameters. The others stay as they are.
    pub parameters: Vec<Layout>,
    /// For its leading results. An extent that is `None` is to be padded in whatever way moves least.
    pub results: Vec<Vec<Option<Extent>>>,
    /// The constants that follow a size, by their positions in [`Function::constants`].
    pub lifted: Vec<usize>,
    pub buckets: Buckets,
    /// Whether the results' padding is set to values that would spoil anything that read them.
    pub is_poisoned: bool,
}

/// The capacities that sizes are rounded up to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Buckets {
    /// Powers of two from 8 on.
    Coarse,
    /// Eight for each power of two.
    Fine,
}

impl Buckets {
    pub fn of(self, size: i64) -> i64 {
        let power = (size as u64).next_power_of_two();
        match self {
            Self::Coarse => power.max(8) as i64,
            Self::Fine => (size as u64).next_multiple_of((power / 16).max(1)) as i64,
        }
    }
}

pub struct Padded {
    /// Takes the exact function's parameters, and then `scalars`.
    pub function: Arc<Function>,
    /// The bits of each.
    pub scalars: Vec<u64>,
    pub results: Vec<Layout>,
    /// Set if it trims its operands and calls the exact function, and so serves no other size.
    pub is_exact: bool,
}

/// The scalars that a function being traced takes besides its own parameters.
#[derive(Default)]
struct Arguments(Vec<u64>);

impl Arguments {
    fn pass(&mut self, dtype: DType, bits: u64) -> Value {
        self.0.push(bits);
        parameter(Type::new(dtype, &[]))
    }

    fn int(&mut self, number: i64) -> Value {
        self.pass(DType::I32, number as u64)
    }

    fn axis(&mut self, extent: &Extent) -> Axis {
        Axis::new(extent.clone(), |size| self.int(size))
    }

    fn axes(&mut self, layout: &Layout) -> Vec<Axis> {
        layout.extents.iter().map(|extent| self.axis(extent)).collect()
    }

    fn convert(&mut self, x: Value, from: &Layout, to: &Layout) -> Value {
        axis::converted(x, &self.axes(from), &self.axes(to))
    }

    /// Traces `body`, which gets parameters of these layouts and returns results with theirs.
    fn trace(
        parameters: &[Layout],
        is_poisoned: bool,
        body: impl FnOnce(&mut Self, Vec<Value>) -> Vec<(Value, Layout)>,
    ) -> Result<Padded> {
        let (mut arguments, mut results) = (Self::default(), Vec::new());
        let function = build(|| {
            let values = parameters.iter().map(|layout| parameter(layout.padded_ty())).collect();
            let mut values = body(&mut arguments, values);
            for (x, layout) in values.iter_mut().filter(|_| is_poisoned) {
                let poison: Scalar = if x.dtype().is_inexact() { f64::NAN.into() } else { x.highest() };
                for (dim, axis) in arguments.axes(layout).iter().enumerate() {
                    *x = Along(*x, dim, axis).filled(constant(x.dtype(), poison));
                }
            }
            let returned;
            (returned, results) = values.into_iter().unzip();
            returned
        })?;
        let (own, added) = function.kept.split_at(function.kept.partition_point(|&at| at < parameters.len()));
        crate::ensure!(own.len() == parameters.len(), "the padded function drops a parameter");
        let scalars = added.iter().map(|at| arguments.0[at - parameters.len()]).collect();
        Ok(Padded { function: Arc::new(function), scalars, results, is_exact: false })
    }
}

/// A function that gives a value another layout.
pub fn conversion(from: &Layout, to: &Layout) -> Padded {
    let convert = |arguments: &mut Arguments, x: Vec<Value>| vec![(arguments.convert(x[0], from, to), to.clone())];
    Arguments::trace(std::slice::from_ref(from), false, convert).expect("any layout converts to any other")
}

impl Request {
    /// The layout for a result, given one that it has.
    fn layout_of(&self, at: usize, has: &Layout) -> Layout {
        let extent = |(dim, has): (usize, &Extent)| match self.results.get(at).map(|extents| &extents[dim]) {
            Some(Some(wanted)) => wanted.clone(),
            Some(None) if has.is_padded() => has.clone(),
            Some(None) => Extent::padded(has.size(), self.buckets.of(has.size())),
            None => Extent::fixed(has.size()),
        };
        Layout { dtype: has.dtype, extents: has.extents.iter().enumerate().map(extent).collect() }
    }
}

impl Function {
    /// Those that could be arguments, in order. Only a function whose sizes vary is asked.
    pub fn constants(&self) -> &[Constant] {
        self.constants.get_or_init(|| {
            let mut found = Vec::new();
            Constant::gather(&self.body.block, &self.body.types, &mut found);
            found
        })
    }

    /// Fails only if the padded values would be too large.
    pub fn padded(self: &Arc<Self>, request: &Request) -> Result<Padded> {
        let others = self.parameters[request.parameters.len()..].iter().map(Layout::exact);
        let parameters: Vec<Layout> = request.parameters.iter().cloned().chain(others).collect();
        self.rewritten(&parameters, request).or_else(|error| {
            log::debug!("an op takes exact shapes: {error}");
            self.wrapped(&parameters, request).map(|padded| Padded { is_exact: true, ..padded })
        })
    }

    fn rewritten(&self, parameters: &[Layout], request: &Request) -> Result<Padded> {
        let (block, types) = (&self.body.block, &self.body.types);
        let inference = Inference::new(&self.body, parameters, &request.results, |size| request.buckets.of(size));
        let layout = |old: Value| Layout {
            dtype: types[old.id].dtype,
            extents: inference.of(old).map(|(_, extent)| extent.clone()).collect(),
        };
        let lifted = request.lifted.iter().map(|&at| self.constants()[at]).map(|it| (it.value, it.bits)).collect();
        Arguments::trace(parameters, request.is_poisoned, |arguments, mut values| {
            if self.calls_others() {
                reject!(Unsupported, "it is a program");
            }
            for ((x, given), &old) in values.iter_mut().zip(parameters).zip(&block.parameters) {
                *x = arguments.convert(*x, given, &layout(old));
            }
            let (inference, axes) = (&inference, HashMap::new());
            let mut rewriter = Rewriter { types, inference, arguments, lifted, values: HashMap::new(), axes };
            let results = rewriter.block(block, &values).into_iter().zip(&block.results).enumerate();
            let convert = |(at, (x, &old)): (usize, (Value, &Value))| {
                let wanted = request.layout_of(at, &layout(old));
                (arguments.convert(x, &layout(old), &wanted), wanted)
            };
            results.map(convert).collect()
        })
    }

    fn wrapped(self: &Arc<Self>, parameters: &[Layout], request: &Request) -> Result<Padded> {
        Arguments::trace(parameters, request.is_poisoned, |arguments, mut values| {
            for (x, given) in values.iter_mut().zip(parameters) {
                *x = arguments.convert(*x, given, &Layout::exact(&given.ty()));
            }
            let convert = |(at, x): (usize, Value)| {
                let exact = Layout::exact(&x.ty());
                let wanted = request.layout_of(at, &exact);
                (arguments.convert(x, &exact, &wanted), wanted)
            };
            self.call(&values).into_iter().enumerate().map(convert).collect()
        })
    }
}

/// A 0-dim constant that could be an argument.
#[derive(Clone, Copy, Debug)]
pub struct Constant {
    value: usize,
    pub bits: u64,
}

impl Constant {
    /// Adds a block's to `found`, in order.
    fn gather(block: &Block, types: &[Type], found: &mut Vec<Self>) {
        for instruction in &block.instructions {
            instruction.regions.iter().for_each(|region| Self::gather(region, types, found));
            let value = instruction.results[0].id;
            found.extend(bits_of(instruction, &types[value]).map(|bits| Self { value, bits }));
        }
    }
}

fn bits_of(instruction: &Instruction, ty: &Type) -> Option<u64> {
    let (literal, _) = instruction.attributes.strip_prefix("value = dense<")?.split_once('>')?;
    match ty.dtype {
        _ if !ty.shape.is_empty() => None,
        DType::I32 | DType::U32 | DType::I64 => Some(literal.parse::<i64>().ok()? as u64),
        DType::F32 => Some((literal.parse::<f64>().ok()? as f32).to_bits().into()),
        DType::F64 => Some(literal.parse::<f64>().ok()?.to_bits()),
        _ => None,
    }
}
