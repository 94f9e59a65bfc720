//! The function being traced on this thread, and handles to its values.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Collective, Function, Shape, Type, check_sizes, print};
use crate::{DType, Error, Result, Scalar};

/// A value of the function being traced. It means nothing once [`build`] has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub(super) id: usize,
    this_thread: PhantomData<*const ()>,
}

pub(super) struct Instruction {
    pub name: &'static str,
    pub operands: SmallVec<[Value; 2]>,
    pub attributes: String,
    pub regions: Vec<Block>,
    pub results: SmallVec<[Value; 1]>,
}

impl Instruction {
    /// Its name without the dialect.
    pub fn op(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The list of integers that follows `key` among its attributes.
    pub fn ints(&self, key: &str) -> Vec<i64> {
        let (_, rest) = self.attributes.split_once(key).unwrap_or_default();
        let list = rest.split([']', '>', ':']).next().unwrap_or_default();
        list.split(',').filter_map(|number| number.trim().parse().ok()).collect()
    }

    pub fn dims(&self, key: &str) -> Vec<usize> {
        self.ints(key).into_iter().map(|dim| dim as usize).collect()
    }

    /// An attribute that [`print::array`] wrote.
    pub fn array(&self, name: &str) -> Vec<i64> {
        self.ints(&format!("{name} = array<i64:"))
    }

    /// The attribute that [`print::paddings`] wrote.
    pub fn paddings(&self) -> Vec<(i64, i64)> {
        let (_, rest) = self.attributes.split_once("padding = dense<").unwrap_or_default();
        let numbers = rest.split('>').next().unwrap_or_default().split([',', '[', ']']);
        let numbers: Vec<i64> = numbers.filter_map(|number| number.trim().parse().ok()).collect();
        numbers.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect()
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub parameters: Vec<Value>,
    pub instructions: Vec<Instruction>,
    pub results: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Builder {
    pub types: Vec<Type>,
    /// The function's body, then the regions that are open inside it.
    pub blocks: Vec<Block>,
    pub callees: Vec<Arc<Function>>,
    pub collectives: Vec<Collective>,
}

impl Builder {
    fn declare(&mut self, ty: Type) -> Value {
        self.types.push(ty);
        Value { id: self.types.len() - 1, this_thread: PhantomData }
    }
}

thread_local! {
    static BUILDERS: RefCell<Vec<Builder>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn with_builder<T>(f: impl FnOnce(&mut Builder) -> T) -> T {
    BUILDERS.with_borrow_mut(|builders| f(builders.last_mut().expect("values exist only inside hlo::build")))
}

/// Traces `body`, which returns the function's results. Parameters that no result needs are dropped.
pub fn build(body: impl FnOnce() -> Vec<Value>) -> Result<Function> {
    BUILDERS
        .with_borrow_mut(|builders| builders.push(Builder { blocks: vec![Block::default()], ..Builder::default() }));
    let outcome = catch_unwind(AssertUnwindSafe(body));
    let builder = BUILDERS.with_borrow_mut(Vec::pop).expect("pushed above");
    match outcome {
        Ok(results) => Ok(Function::new(builder, results)),
        Err(payload) => Err(*payload.downcast::<Error>().unwrap_or_else(|panic| resume_unwind(panic))),
    }
}

/// Ends the trace: the enclosing [`build`] returns `error`.
///
/// It unwinds, without the panic hook, so that `a * b + c` needs no `?` after each operator. Tracing is the cold path.
pub fn reject(error: Error) -> ! {
    resume_unwind(Box::new(error))
}

/// Ends the trace with an error of a kind, with a formatted message.
#[macro_export]
macro_rules! reject {
    ($kind:ident, $($message:tt)+) => {
        $crate::hlo::reject($crate::error!($kind, $($message)+))
    };
}

/// Ends the trace with an `InvalidArgument` error unless a condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::reject!(InvalidArgument, $($message)+)
        }
    }};
}

/// `?` for code that is being traced.
pub trait OrReject<T> {
    fn or_reject(self) -> T;
}

impl<T> OrReject<T> for Result<T> {
    fn or_reject(self) -> T {
        self.unwrap_or_else(|error| reject(error))
    }
}

/// Adds a parameter to the function, from any depth of regions.
pub fn parameter(ty: Type) -> Value {
    with_builder(|builder| {
        let value = builder.declare(ty);
        builder.blocks[0].parameters.push(value);
        value
    })
}

/// Traces a region of an op.
pub(super) fn region(parameters: Vec<Type>, body: impl FnOnce(&[Value]) -> Vec<Value>) -> Block {
    let parameters: Vec<Value> = with_builder(|builder| {
        builder.blocks.push(Block::default());
        parameters.into_iter().map(|ty| builder.declare(ty)).collect()
    });
    let results = body(&parameters);
    Block { parameters, results, ..with_builder(|builder| builder.blocks.pop().expect("pushed above")) }
}

pub(super) fn append(
    name: &'static str,
    operands: &[Value],
    attributes: String,
    regions: Vec<Block>,
    results: Vec<Type>,
) -> Vec<Value> {
    results.iter().try_for_each(|ty| check_sizes(&ty.shape)).or_reject();
    with_builder(|builder| {
        let results: Vec<Value> = results.into_iter().map(|ty| builder.declare(ty)).collect();
        let instruction =
            Instruction { name, operands: operands.into(), attributes, regions, results: results[..].into() };
        builder.blocks.last_mut().expect("the body is always open").instructions.push(instruction);
        results
    })
}

/// XLA takes this dtype through float16 even to move it, and the way back garbles its least numbers.
pub(super) const LOSSY: DType = DType::F8E5M2FNUZ;

/// Appends any op with one result. `attributes` is MLIR's dictionary without its braces.
pub fn emit(name: &'static str, operands: &[Value], attributes: impl Into<String>, result: Type) -> Value {
    // Many ops refuse empty operands, and an empty result has only one possible value.
    if result.shape.contains(&0) {
        let attributes = format!("value = dense<> : {result}");
        return append("stablehlo.constant", &[], attributes, vec![], vec![result])[0];
    }
    if result.dtype == LOSSY && !name.ends_with("convert") {
        let operands: Vec<Value> = operands.iter().map(|&x| if x.dtype() == LOSSY { x.widen() } else { x }).collect();
        return emit(name, &operands, attributes, Type { dtype: DType::F32, ..result }).to(LOSSY);
    }
    append(name, operands, attributes.into(), vec![], vec![result])[0]
}

/// A 0-dim constant.
pub fn constant(dtype: DType, value: impl Into<Scalar>) -> Value {
    let ty = Type::new(dtype.widened(), &[]);
    let attributes = format!("value = dense<{}> : {ty}", print::literal(value.into(), ty.dtype));
    emit("stablehlo.constant", &[], attributes, ty).to(dtype)
}

/// A 1-dim constant.
pub fn constants(dtype: DType, values: impl IntoIterator<Item = impl Into<Scalar>>) -> Value {
    let written = dtype.widened();
    let literals: Vec<String> = values.into_iter().map(|value| print::literal(value.into(), written)).collect();
    let ty = Type::new(written, &[literals.len() as i64]);
    emit("stablehlo.constant", &[], format!("value = dense<[{}]> : {ty}", literals.join(", ")), ty).to(dtype)
}

impl Value {
    pub fn ty(self) -> Type {
        with_builder(|builder| builder.types[self.id].clone())
    }

    pub fn dtype(self) -> DType {
        self.ty().dtype
    }

    pub fn shape(self) -> Shape {
        self.ty().shape
    }

    pub fn rank(self) -> usize {
        self.shape().len()
    }

    pub fn size(self, dim: usize) -> i64 {
        match self.shape().get(dim) {
            Some(&size) => size,
            None => reject!(InvalidArgument, "expected more than {dim} dimensions, got shape {}", self.show()),
        }
    }

    pub fn numel(self) -> i64 {
        self.ty().numel()
    }

    /// The name and the first operand of the instruction that makes it, if that is in the open block.
    pub(super) fn maker(self) -> Option<(&'static str, Value)> {
        with_builder(|builder| {
            let instruction = builder.blocks.last()?.instructions.iter().rfind(|it| it.results.contains(&self))?;
            Some((instruction.name, *instruction.operands.first()?))
        })
    }

    /// The shape, for messages.
    pub fn show(self) -> String {
        super::Tuple(&self.shape()).to_string()
    }
}
