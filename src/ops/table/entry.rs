//! Entries, and the table that holds them.

use std::ffi::{CStr, CString};

use foldhash::HashMap;

use super::RoomUse;
use super::argument::{FromInput, Input, IntoResults, Returned, Treatment};
use super::schema::{self, Parameter};
use crate::hlo::OrReject;
use crate::{Result, error};

/// The rule that gives a result its strides. Strides are metadata: no rule moves an element.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Contiguous,
    /// The order of the operands' dimensions, as for any elementwise op.
    Elementwise,
    /// The `memory_format` argument if there is one, else the strides of this parameter, made dense.
    Like(&'static str),
    /// The order of this parameter's dimensions, whose sizes may be others.
    OrderOf(&'static str),
    /// Channels-last if one of these parameters is. For a list, if all its tensors are.
    FormatOf(&'static [&'static str]),
    ColumnMajor,
}

type Erased = dyn Fn(&mut dyn Iterator<Item = (&Parameter, Input)>) -> Vec<Returned> + Send + Sync;

/// One entry: an ATen schema and its lowering.
pub struct Op {
    pub(super) index: usize,
    name: CString,
    schema: CString,
    base_name: &'static str,
    pub(super) parameters: Vec<Parameter>,
    pub(super) treatments: Vec<Treatment>,
    pub(super) layouts: Vec<Layout>,
    pub(super) is_uniform: bool,
    room_use: RoomUse,
    is_own: bool,
    pub(super) lower: Box<Erased>,
}

impl Op {
    pub(super) fn new(index: usize, schema: &str, taken: &[Treatment], lower: Box<Erased>) -> Self {
        let (name, parameters) = schema::parse(schema);
        let expected = parameters.iter().filter(|parameter| !parameter.is_placement()).count();
        assert_eq!(taken.len(), expected, "the lowering's parameters do not match {schema}");
        let mut taken = taken.iter().copied();
        let treatment = |parameter: &Parameter| match parameter.ty.as_str() {
            "MemoryFormat" => Treatment::Static,
            _ if parameter.is_placement() => Treatment::Ignored,
            _ => taken.next().expect("counted above"),
        };
        Self {
            index,
            name: CString::new(name).expect("a schema has no NUL"),
            schema: CString::new(schema).expect("a schema has no NUL"),
            base_name: name.split('.').next().unwrap_or(name).to_owned().leak(),
            treatments: parameters.iter().map(treatment).collect(),
            parameters,
            layouts: vec![Layout::Contiguous],
            is_uniform: false,
            room_use: RoomUse::None,
            is_own: false,
            lower,
        }
    }

    /// ATen's name with the overload: `add.Tensor`.
    pub fn name(&self) -> &CStr {
        &self.name
    }

    /// The name that users know: `add`.
    pub fn base_name(&self) -> &'static str {
        self.base_name
    }

    pub fn schema(&self) -> &CStr {
        &self.schema
    }

    /// Whether it is TorchTPU's own, and ATen has no such op.
    pub fn is_own(&self) -> bool {
        self.is_own
    }

    pub fn room_use(&self) -> RoomUse {
        self.room_use
    }

    /// Declares what it does with the room of tensors that grow. An op that asks for a size cannot have any.
    pub fn room(&mut self, room_use: RoomUse) -> &mut Self {
        self.room_use = room_use;
        self
    }

    pub fn layout(&mut self, layout: Layout) -> &mut Self {
        self.layouts(&[layout])
    }

    /// A rule for each result. The last one serves any further results.
    pub fn layouts(&mut self, layouts: &[Layout]) -> &mut Self {
        self.layouts = layouts.into();
        self
    }

    /// Declares that the result is one number repeated, so that it can be written to an expanded tensor.
    pub fn uniform(&mut self) -> &mut Self {
        self.is_uniform = true;
        self
    }
}

/// A function whose parameters can be taken from a schema's arguments, and whose result is an op's.
pub trait Lowering<Parameters>: Send + Sync + 'static {
    const TREATMENTS: &[Treatment];

    fn lower(&self, inputs: &mut dyn Iterator<Item = (&Parameter, Input)>) -> Vec<Returned>;
}

pub(super) fn take<T: FromInput>(inputs: &mut dyn Iterator<Item = (&Parameter, Input)>) -> T {
    let (parameter, input) = inputs.next().expect("the counts were compared when the entry was added");
    T::from_input(&input).ok_or_else(|| mismatch(parameter, &input)).or_reject()
}

fn mismatch(parameter: &Parameter, input: &Input) -> crate::Error {
    error!(InvalidArgument, "argument `{}` must be of type {}, got {}", parameter.name, parameter.ty, input.describe())
}

macro_rules! lowerings {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<Function, Results, $first, $($rest),*> Lowering<($first, $($rest),*)> for Function
        where
            Function: Fn($first, $($rest),*) -> Results + Send + Sync + 'static,
            Results: IntoResults,
            $first: FromInput,
            $($rest: FromInput,)*
        {
            const TREATMENTS: &[Treatment] = &[$first::TREATMENT, $($rest::TREATMENT),*];

            fn lower(&self, inputs: &mut dyn Iterator<Item = (&Parameter, Input)>) -> Vec<Returned> {
                self(take::<$first>(inputs), $(take::<$rest>(inputs)),*).into_results()
            }
        }
        lowerings!($($rest)*);
    };
}
lowerings!(A B C D E F G H I J K L M N O P Q R S T);

#[derive(Default)]
pub struct Table {
    ops: Vec<Op>,
    by_name: HashMap<String, usize>,
}

impl Table {
    /// Adds an entry with contiguous results.
    ///
    /// `lowering` takes the schema's parameters in order, less those that only place the result (layout, device,
    /// pinning, memory format, generator). Their types say what enters the program's key: see `FromInput`.
    pub fn op<P, L: Lowering<P>>(&mut self, schema: impl Into<String>, lowering: L) -> &mut Op {
        self.add(schema.into(), L::TREATMENTS, Box::new(move |inputs| lowering.lower(inputs)))
    }

    /// Adds an entry that ATen has no op for. PyTorch gets it in the namespace `torchtpu`.
    pub fn own_op<P>(&mut self, schema: impl Into<String>, lowering: impl Lowering<P>) {
        self.op(schema, lowering).is_own = true;
    }

    /// Adds an entry whose results have the strides of an elementwise op's.
    pub fn pointwise<P>(&mut self, schema: impl Into<String>, lowering: impl Lowering<P>) -> &mut Op {
        self.op(schema, lowering).layout(Layout::Elementwise).room(RoomUse::Elementwise)
    }

    fn add(&mut self, schema: String, taken: &[Treatment], lower: Box<Erased>) -> &mut Op {
        let index = self.ops.len();
        let op = Op::new(index, &schema, taken, lower);
        let name = op.name.to_string_lossy();
        assert!(self.by_name.insert(name.to_string(), index).is_none(), "{name} is in the table twice");
        self.ops.push(op);
        &mut self.ops[index]
    }

    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// An entry, or an op that has been registered.
    pub fn find(&self, name: &str) -> Result<&Op> {
        let name = name.strip_prefix("aten::").unwrap_or(name);
        if name.contains("::") {
            return super::registry::find(name);
        }
        self.by_name.get(name).map(|&index| &self.ops[index]).ok_or_else(|| {
            let base_name = name.split('.').next();
            let overloads = self.ops.iter().filter(|op| Some(op.base_name) == base_name);
            match overloads.map(|op| op.name.to_string_lossy()).collect::<Vec<_>>().join(", ").as_str() {
                "" => error!(InvalidArgument, "unknown op `{name}`"),
                overloads => error!(InvalidArgument, "unknown op `{name}`: the table has {overloads}"),
            }
        })
    }
}
