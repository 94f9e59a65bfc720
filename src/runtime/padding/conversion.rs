//! Gives the values that a graph takes from outside the layouts that its steps expect.
//!
//! Each conversion is launched by itself, so that a program is the same however its operands were stored.

use std::sync::Arc;

use super::Policy;
use crate::Result;
use crate::compile::Effort;
use crate::hlo::padding::{self, Layout};
use crate::runtime::array::{Array, Loss, Promise};
use crate::runtime::completion::{Completion, Failure, Hazards, Scope};
use crate::runtime::fault::Fault;
use crate::runtime::graph::Graph;
use crate::runtime::link::Linked;
use crate::runtime::queue::Queue;
use crate::runtime::subject::Subject;
use crate::runtime::tape::{Action, Node, Tape};
use crate::runtime::{Device, memory};
use crate::tensor::host_buffer;

/// A copy of fewer bytes is not worth optimising.
const MOST_QUICK_BYTES: usize = 1 << 20;

impl Device {
    pub(in crate::runtime) fn convert_inputs(&'static self, tape: &mut Tape, graph: &mut Graph) {
        for slot in graph.slots.iter_mut().filter(|slot| slot.is_read()) {
            let Some(promise) = slot.array().promise.get().filter(|promise| promise.layout != slot.layout) else {
                continue;
            };
            let converted = match (&promise.layout, &slot.layout) {
                (None, Some(to)) => self.spread(tape, promise, to),
                (Some(from), Some(to)) => self.convert(tape, slot.shared(), from, to.clone()),
                (_, None) => self.trimmed(tape, &slot.shared()),
            };
            slot.replace(converted);
        }
    }

    /// A flushed value without its padding. The storages that have it take that in its place when they are next read.
    pub(in crate::runtime) fn trimmed(&'static self, tape: &mut Tape, array: &Arc<Array>) -> Arc<Array> {
        let Some(from) = &array.flushed().layout else { return array.clone() };
        let trim = || self.convert(tape, array.clone(), from, Arc::new(Layout::exact(&from.ty())));
        array.trimmed.get_or_init(trim).clone()
    }

    fn convert(&'static self, tape: &mut Tape, array: Arc<Array>, from: &Layout, to: Arc<Layout>) -> Arc<Array> {
        let (conversion, converted) = (padding::conversion(from, &to), Arc::new(Array::default()));
        let (function, scalars) = (conversion.function, conversion.scalars.into());
        let action = Action { name: "a change of padding", function, scalars, checks: None, exchange: None };
        let node =
            Node { action, inputs: [array].into_iter().collect(), outputs: [converted.clone()].into_iter().collect() };
        let effort = if to.ty().nbytes() <= MOST_QUICK_BYTES { Effort::Quick } else { Effort::FullOnShortSums };
        let mut graph = Graph::new([node].into_iter());
        graph.slots[1].layout = Some(to).filter(|to| to.is_padded());
        self.submit(tape, Linked::link(&mut graph, 0..1).launch(&mut graph, effort, self.compiler), 1);
        converted
    }

    fn spread(&'static self, tape: &mut Tape, exact: &Arc<Promise>, to: &Arc<Layout>) -> Arc<Array> {
        let completion = Completion::new(Subject::transfer("the padding of a tensor"));
        let padded = Promise::new(completion.clone(), exact.hazards.unsettled(), Some(to.clone()));
        tape.follow_transfer(completion.clone());
        self.queue.submit_spreading(Spreading { exact: exact.clone(), padded: padded.clone(), completion });
        Array::promised(padded)
    }
}

/// Pads an exact value by way of the host. A program that did it would have to be compiled for each size.
pub(in crate::runtime) struct Spreading {
    exact: Arc<Promise>,
    padded: Arc<Promise>,
    completion: Arc<Completion>,
}

impl Spreading {
    /// On the queue's thread, in its turn. `number` is that of the next launch.
    pub fn run(&self, queue: &Queue, number: u64) {
        let spread = |exact: &Promise| {
            exact.wait().map_err(|error| Fault::of_launch(queue.device, error, None))?;
            let buffer = exact.usable(number).map_err(Arc::clone)?;
            self.copy(queue, buffer).map_err(|error| Fault::of_launch(queue.device, error, None))
        };
        match spread(&self.exact) {
            Ok(buffer) => self.padded.deliver(Ok(buffer)),
            Err(fault) => {
                // The tensor's contents outlast this failure, or that of the update behind it.
                let before = self.exact.before().and_then(|before| spread(before).ok());
                self.fail(fault, before.map(|buffer| Promise::transferred(buffer, None, Hazards::default(), None)));
            }
        }
        self.completion.finish(Vec::new());
    }

    fn copy(&self, queue: &Queue, buffer: &crate::pjrt::Buffer) -> Result<crate::pjrt::Buffer> {
        let layout = self.padded.layout.as_ref().expect("it is to be padded");
        let ty = layout.padded_ty();
        let (mut exact, mut padded) = (host_buffer(layout.ty().nbytes())?, host_buffer(ty.nbytes())?);
        if Policy::current()?.is_poisoned() {
            padded.fill(if ty.dtype == crate::DType::Bool { 1 } else { u8::MAX });
        }
        buffer.read(&mut exact)?;
        layout.spread(&exact, &mut padded);
        let uploaded = queue.client.upload(queue.device, ty.dtype, &ty.shape, &padded);
        uploaded.map_err(|error| memory::explain(error, padded.len(), queue.hardware()))
    }

    pub fn fail(&self, fault: Arc<Fault>, before: Option<Arc<Promise>>) {
        self.padded.deliver(Err(Loss::during(fault.clone(), None, before)));
        self.completion.finish(vec![Failure { scope: Scope::Results, fault }]);
    }
}

impl Drop for Spreading {
    /// However it ends, nobody is left waiting for it.
    fn drop(&mut self) {
        if !self.completion.has_ended() {
            self.fail(Fault::known(crate::error!(Internal, "the padding of a tensor was abandoned")), None);
        }
    }
}
