//! An entry lowered for one signature: everything needed to record the op again without building IR.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use smallvec::SmallVec;

use super::argument::{Input, Returned};
use super::number::Step;
use super::signature::Decoded;
use super::trace::{SizesWanted, TRACE, Trace, with_trace};
use super::{Check, Layout, Op, Padded, RoomUse, Signature};
use crate::hlo::{self, Function, Shape, Tuple, Value};
use crate::limits::MAX_RANK;
use crate::tensor::{Geometry, Room, strides};
use crate::{DType, Result, Scalar, reject, require};

/// Where a 0-dim parameter's value comes from.
#[derive(Clone, Copy, Debug)]
pub enum Feed {
    Number(usize),
    /// One of the words of the key for this call's `draw`th draw.
    Random {
        draw: u64,
        word: usize,
    },
}

/// Where a tensor's new elements come from.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// It has none.
    Empty,
    /// The call's tensor at this position, unchanged.
    Operand(usize),
    /// The same with its room.
    Padded(usize),
    /// The function's result at this position.
    Result(usize),
}

#[derive(Debug)]
pub enum Output {
    Absent,
    New(Arc<Geometry>, Source),
    /// The call's tensor at this position.
    Operand(usize),
    /// A view of that tensor's storage: see [`Geometry::placed_at`].
    View(usize, Box<Geometry>),
}

pub struct Kernel {
    /// Takes `operands`, `padded` and `feeds`. Returns the values that `Source::Result` names, then the checks' reports.
    pub function: Arc<Function>,
    /// Positions among the call's tensors.
    pub operands: Vec<usize>,
    /// Those of the tensors that it takes with their rooms.
    pub padded: Vec<usize>,
    pub feeds: Vec<Feed>,
    pub outputs: Vec<Output>,
    /// The tensors that the call writes to, by position. Destinations follow the arguments.
    pub writes: Vec<(usize, Source)>,
    /// That of the only result, be it an output or a write.
    pub room: Option<Room>,
    pub checks: Arc<[Check]>,
    /// How far a call advances the generator.
    pub draws: u64,
    /// Whether the only output is the sizes that the real kernel waits for.
    pub is_probe: bool,
    steps: Vec<Step>,
}

impl Kernel {
    /// Whether `source` is made from no tensor.
    #[inline(always)]
    pub fn fills(&self, source: Source) -> bool {
        matches!(source, Source::Result(_)) && self.operands.is_empty() && self.padded.is_empty()
    }

    pub fn lower(signature: &Signature) -> Result<Self> {
        let op = signature.op();
        TRACE.set(Trace { settings: signature.settings(), numbers: signature.numbers().into(), ..Trace::default() });
        let mut plan = Plan::default();
        let function = hlo::build(|| {
            plan.call = signature.decode();
            with_trace(|trace| trace.known_sizes = plan.call.sizes.iter().copied().collect());
            plan.lower(op);
            let reports = with_trace(|trace| trace.checks.iter().map(|check| check.0).collect::<Vec<_>>());
            plan.results.iter().map(|result| result.rounded()).chain(reports).collect()
        })?;

        let trace = TRACE.take();
        let tensors = plan.call.values.len();
        let (operands, feeds) = function.kept.split_at(function.kept.partition_point(|&position| position < tensors));
        let first_feed = tensors + plan.call.padded.len();
        let (padded, feeds) = feeds.split_at(feeds.partition_point(|&position| position < first_feed));
        let check = |(_, kind, message)| Check { kind, message: format!("{}: {message}", op.base_name()) };
        Ok(Self {
            operands: operands.into(),
            padded: padded.iter().map(|position| plan.call.padded[position - tensors].0).collect(),
            feeds: feeds.iter().map(|position| trace.feeds[position - first_feed]).collect(),
            function: Arc::new(function),
            outputs: plan.outputs,
            writes: plan.writes,
            room: plan.room,
            checks: trace.checks.into_iter().map(check).collect(),
            draws: trace.draws,
            is_probe: trace.wanted_sizes.is_some(),
            steps: trace.steps,
        })
    }

    /// Extends a call's `numbers` with those that the kernel derives. Returns whether the kernel serves that call.
    pub fn accepts(&self, numbers: &mut SmallVec<[Scalar; 8]>) -> bool {
        self.steps.iter().all(|step| match step {
            Step::Guard(holds) => holds(numbers),
            Step::Derive(derive) => {
                numbers.push(derive(numbers));
                true
            }
        })
    }
}

/// Sorts what a lowering returns and writes into the function's results and the kernel's description of them.
#[derive(Default)]
struct Plan {
    call: Decoded,
    results: Vec<Value>,
    outputs: Vec<Output>,
    writes: Vec<(usize, Source)>,
    /// The only result, if it keeps a room.
    padded: Option<Padded>,
    room: Option<Room>,
}

fn run(op: &Op, inputs: Vec<Input>) -> Vec<Returned> {
    (op.lower)(&mut op.parameters.iter().zip(inputs).filter(|(parameter, _)| !parameter.is_placement()))
}

impl Plan {
    fn lower(&mut self, op: &Op) {
        let returned = match catch_unwind(AssertUnwindSafe(|| run(op, self.call.inputs.clone()))) {
            Ok(returned) => returned,
            Err(payload) if payload.is::<SizesWanted>() => {
                let sizes = with_trace(|trace| trace.wanted_sizes).expect("set before unwinding");
                let geometry = Arc::new(Geometry::contiguous(DType::I64, &sizes.shape()));
                let source = self.source(sizes);
                return self.outputs.push(Output::New(geometry, source));
            }
            Err(payload) => resume_unwind(payload),
        };

        if let [Returned::New(result)] = returned[..]
            && result.numel() > 0
            && with_trace(|trace| trace.writes.is_empty())
        {
            let padded = Padded::growing(result).or_else(|| self.run_on_room(op, result));
            self.padded = padded.filter(|padded| padded.is_affordable());
            self.room = self.padded.map(Padded::room);
        }
        for (position, value) in with_trace(|trace| std::mem::take(&mut trace.writes)) {
            self.write(op, position, value);
        }
        let destinations = self.call.values.len()..self.call.tensors.len();
        if destinations.is_empty() {
            self.outputs = returned.iter().enumerate().map(|(at, result)| self.output(op, at, result)).collect();
            return;
        }
        require!(destinations.len() == returned.len(), "it has {} results, not {}", returned.len(), destinations.len());
        for (position, result) in destinations.zip(returned) {
            let Returned::New(value) = result else { reject!(InvalidArgument, "it has no in-place form") };
            let Geometry { dtype, sizes, .. } = &self.call.tensors[position];
            let (from, shape) = (value.dtype(), value.show());
            require!(from.can_cast(*dtype), "result type {from} can't be cast to the desired output type {dtype}");
            require!(
                value.shape() == *sizes,
                "output with shape {} doesn't match the broadcast shape {shape}",
                Tuple(sizes)
            );
            self.write(op, position, self.with_room(value).to(*dtype));
        }
    }

    /// An elementwise op's `result` again, from its operands with their room. A check could fail on that.
    fn run_on_room(&self, op: &Op, result: Value) -> Option<Padded> {
        if op.room_use() != RoomUse::Elementwise || with_trace(|trace| !trace.checks.is_empty()) {
            return None;
        }
        let offered = self.call.padded.iter().filter_map(|&(position, _)| Padded::of(self.call.values[position]));
        let least = offered.min_by_key(|padded| padded.capacity())?;
        let dim = least.dim_of(result)?;
        let longer = |input: &Input| match *input {
            Input::Tensor(x, position) => Input::Tensor(least.aligned(x), position),
            ref other => other.clone(),
        };
        let [Returned::New(value)] = run(op, self.call.inputs.iter().map(longer).collect())[..] else { return None };
        Some(Padded { value, dim, length: least.length }.cleared())
    }

    fn with_room(&self, result: Value) -> Value {
        self.padded.map_or(result, |padded| padded.value)
    }

    fn write(&mut self, op: &Op, position: usize, value: Value) {
        require!(
            op.is_uniform || !self.call.tensors[position].is_expanded(),
            "unsupported operation: more than one element of the written-to tensor refers to a single memory location; \
             clone() it first"
        );
        let source = self.source(value);
        self.writes.push((position, source));
    }

    fn source(&mut self, value: Value) -> Source {
        if value.numel() == 0 {
            return Source::Empty;
        }
        if let Some(position) = self.call.values.iter().position(|&operand| operand == value) {
            return Source::Operand(position);
        }
        if let Some(&(position, _)) = self.call.padded.iter().find(|(_, padded)| *padded == value) {
            return Source::Padded(position);
        }
        Source::Result(self.results.iter().position(|&result| result == value).unwrap_or_else(|| {
            self.results.push(value);
            self.results.len() - 1
        }))
    }

    fn output(&mut self, op: &Op, at: usize, result: &Returned) -> Output {
        match *result {
            Returned::Absent => Output::Absent,
            Returned::Operand(position) => Output::Operand(position),
            Returned::View(position, ref geometry) => Output::View(position, geometry.clone().into()),
            Returned::New(value) => {
                require!(value.rank() <= MAX_RANK, "a tensor has at most {MAX_RANK} dimensions");
                let strides = self.strides(op, op.layouts[at.min(op.layouts.len() - 1)], &value.shape());
                let geometry = Geometry { dtype: value.dtype(), sizes: value.shape(), strides, offset: 0 };
                Output::New(Arc::new(geometry), self.source(self.with_room(value)))
            }
        }
    }

    fn strides(&self, op: &Op, layout: Layout, sizes: &[i64]) -> Shape {
        let input = |name: &str| {
            op.parameters.iter().position(|parameter| parameter.name == name).map(|at| &self.call.inputs[at])
        };
        match layout {
            Layout::Contiguous => strides::contiguous(sizes),
            Layout::ColumnMajor => strides::column_major(sizes),
            Layout::Elementwise => {
                let number =
                    with_trace(|trace| trace.has_number_operand).then(|| Geometry::contiguous(DType::F32, &[]));
                let tensors = self.call.tensors.iter().filter(|tensor| tensor.sizes.len() <= sizes.len());
                strides::elementwise(sizes, &tensors.chain(&number).collect::<Vec<_>>())
            }
            Layout::FormatOf(names)
                if names.iter().filter_map(|name| input(name)).any(|x| self.is_channels_last(x)) =>
            {
                strides::channels_last(sizes)
            }
            Layout::FormatOf(_) => strides::contiguous(sizes),
            Layout::OrderOf(name) => match input(name) {
                Some(Input::Tensor(_, position)) => strides::ordered_as(sizes, &self.call.tensors[*position]),
                _ => strides::contiguous(sizes),
            },
            // The numbers are c10's: contiguous, preserve, channels-last, channels-last 3D.
            Layout::Like(name) => match (input("memory_format"), input(name)) {
                (Some(Input::Static(Scalar::Int(format @ (2 | 3)))), _) => {
                    let rank = *format as usize + 2;
                    require!(sizes.len() == rank, "required rank {rank} tensor to use this channels_last format");
                    strides::channels_last(sizes)
                }
                (Some(Input::Static(Scalar::Int(0))), _) => strides::contiguous(sizes),
                (_, Some(Input::Tensor(_, position))) if self.call.tensors[*position].sizes[..] == *sizes => {
                    strides::like(&self.call.tensors[*position])
                }
                _ => strides::contiguous(sizes),
            },
        }
    }

    fn is_channels_last(&self, input: &Input) -> bool {
        match input {
            Input::Tensor(_, position) => strides::suggests_channels_last(&self.call.tensors[*position]),
            Input::List(items) => !items.is_empty() && items.iter().all(|item| self.is_channels_last(item)),
            _ => false,
        }
    }
}
